// What keeps nodes from folding, and what removing each obstacle would gain.
#include <map>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "compiler/base/status.h"
#include "compiler/ir/clone.h"
#include "driver/common/model_request.h"
#include "driver/report/describe.h"
#include "driver/report/wording.h"
#include "folding_kernels/evaluator.h"

namespace foldc::report {
namespace {

constexpr size_t kTriedDimensions = 6;  // Each costs a run of the optimiser.
// Sizes to try in turn: a batch suits 1, a picture's side or a sequence one of the others.
constexpr std::array<int64_t, 3> kTrialSizes{64, 256, 1};
constexpr int64_t kLargestSetting = 8;  // An input of more elements is data.

int64_t CountNodes(const Graph& graph) {
  int64_t count = 0;
  ForEachNode(graph, [&](const Node&) { ++count; });
  return count;
}

// How many fewer nodes `options` leave; nothing if the model is invalid under them.
std::optional<int64_t> MeasureGain(const Outcome& outcome, const OptimizeOptions& options) {
  Model model = CloneModel(outcome.loaded);
  if (!Optimize(model, options).ok()) return std::nullopt;
  return CountNodes(*outcome.optimized.graph) - CountNodes(*model.graph);
}

bool IsLive(const Value* value) { return value != nullptr && value->constant() == nullptr; }

// How many nodes would go if `known` were constants.
int64_t EstimateGain(std::vector<const Value*> known) {
  absl::flat_hash_map<const Node*, int64_t> live_inputs;
  int64_t gain = 0;
  while (!known.empty()) {
    const Value* value = known.back();
    known.pop_back();
    if (value == nullptr) continue;
    for (const Use& use : value->uses()) {
      const Node& node = *use.node;
      const auto [live, is_new] = live_inputs.try_emplace(&node);
      if (is_new) live->second = absl::c_count_if(node.inputs(), IsLive);
      if (--live->second != 0 || node.is_return()) continue;
      if (node.Is("If") && node.subgraphs().size() == 2) {
        gain += 1 + std::min(CountNodes(*node.subgraphs()[0].graph),
                             CountNodes(*node.subgraphs()[1].graph));
      } else if (node.subgraphs().empty() && CanEvaluate(node.op()) && !IsRandom(node)) {
        ++gain;
        known.insert(known.end(), node.outputs().begin(), node.outputs().end());
      }
    }
  }
  return gain;
}

Blocker MakeBlocker(std::string_view kind, std::string_view reason, std::string_view remedy,
                    int64_t gain) {
  Blocker blocker;
  blocker.set_kind(kind);
  blocker.set_reason(Printable(reason));
  blocker.set_remedy(Printable(remedy));
  blocker.set_gain(gain);
  blocker.set_measured(kind == "dimension" || kind == "initializers");
  return blocker;
}

// The inputs that the caller must still feed, with the requested shapes.
std::vector<Port> FedPorts(const Outcome& outcome) {
  std::vector<Port> ports;
  for (const Port& port : outcome.loaded.graph->input_ports()) {
    const auto is_this = [&](const Port& other) { return other.name == port.name; };
    if (!port.default_value && port.declared.dims &&
        absl::c_any_of(outcome.optimized.graph->input_ports(), is_this)) {
      ports.push_back(PinnedPort(port, outcome.options.input_shapes));
    }
  }
  return ports;
}

std::string DimensionName(const Port& port, int axis) {
  const Dim dim = port.declared.dim(axis);
  if (dim.is_number()) return "";
  if (!dim.name().empty()) return Quoted(dim.name());
  return absl::StrCat("axis ", axis, " of ", Quoted(port.name));
}

// The shapes of the inputs that have one of `dimensions`, with those at `size`, or 1 if leading.
std::vector<InputShape> TrialShapes(const std::vector<Port>& ports,
                                    const std::vector<std::string>& dimensions, int64_t size) {
  std::map<std::string, int64_t> sizes;
  for (const std::string& dimension : dimensions) sizes[dimension] = size;
  for (const Port& port : ports) {
    const auto leading = sizes.find(DimensionName(port, 0));
    if (port.declared.rank() > 1 && leading != sizes.end()) leading->second = 1;
  }
  std::vector<InputShape> shapes;
  for (const Port& port : ports) {
    InputShape pinned{.name = port.name};
    bool is_changed = false;
    for (int axis = 0; axis < port.declared.rank(); ++axis) {
      const auto found = sizes.find(DimensionName(port, axis));
      is_changed |= found != sizes.end();
      pinned.shape.push_back(found != sizes.end() ? found->second
                                                  : port.declared.dim(axis).number());
    }
    if (is_changed) shapes.push_back(std::move(pinned));
  }
  return shapes;
}

std::optional<Blocker> TryPinning(const Outcome& outcome, const std::vector<Port>& ports,
                                  const std::vector<std::string>& dimensions) {
  for (const int64_t size : kTrialSizes) {
    OptimizeOptions options = outcome.options;
    std::vector<std::string> flags;
    for (const InputShape& pinned : TrialShapes(ports, dimensions, size)) {
      std::erase_if(options.input_shapes, [&](const auto& old) { return old.name == pinned.name; });
      options.input_shapes.push_back(pinned);
      const std::string value = absl::StrCat(pinned.name, ":", absl::StrJoin(pinned.shape, ","));
      flags.push_back(absl::StrCat("--input-shape ", ShellWord(value)));
    }
    const std::optional<int64_t> gain = MeasureGain(outcome, options);
    if (!gain) continue;
    return MakeBlocker("dimension",
                       absl::StrCat(absl::StrJoin(dimensions, ", "),
                                    dimensions.size() == 1 ? " is" : " are", " not pinned"),
                       absl::StrCat("for example ", absl::StrJoin(flags, " ")), *gain);
  }
  return std::nullopt;
}

void AddDimensions(const Outcome& outcome, std::vector<Blocker>& blockers) {
  const std::vector<Port> ports = FedPorts(outcome);
  std::vector<std::string> dimensions;
  for (const Port& port : ports) {
    for (int axis = 0; axis < port.declared.rank(); ++axis) {
      const std::string name = DimensionName(port, axis);
      if (!name.empty() && !absl::c_linear_search(dimensions, name)) dimensions.push_back(name);
    }
  }
  int64_t best = 0;
  for (size_t i = 0; i < std::min(dimensions.size(), kTriedDimensions); ++i) {
    if (const std::optional<Blocker> one = TryPinning(outcome, ports, {dimensions[i]})) {
      best = std::max(best, one->gain());
      blockers.push_back(*one);
    }
  }
  if (dimensions.size() < 2) return;
  const std::optional<Blocker> all = TryPinning(outcome, ports, dimensions);
  if (all && all->gain() > best) blockers.push_back(*all);
}

void AddInitializers(const Outcome& outcome, std::vector<Blocker>& blockers) {
  const int64_t count =
      absl::c_count_if(outcome.optimized.graph->input_ports(),
                       [](const Port& port) { return port.default_value.has_value(); });
  if (count == 0) return;
  OptimizeOptions options = outcome.options;
  options.freeze_initializers = true;
  blockers.push_back(MakeBlocker(
      "initializers", absl::StrCat("the caller may override ", Counted(count, "initializer")),
      "--freeze-initializers", MeasureGain(outcome, options).value_or(0)));
}

// Small integer and bool inputs are often settings: a sample rate, a switch.
void AddSettings(const Graph& graph, std::vector<Blocker>& blockers) {
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Port& port = graph.input_ports()[i];
    const Value* input = graph.inputs()[i];
    const std::optional<Shape> shape = input->type().StaticShape();
    if (port.default_value || !shape || shape->size() > 1 || Count(*shape) > kLargestSetting ||
        (!IsInteger(input->dtype()) && input->dtype() != DType::kBool)) {
      continue;
    }
    blockers.push_back(MakeBlocker(
        "input", absl::StrCat("input ", Quoted(port.name), " is not known until the model runs"),
        absl::StrCat("if it never changes, --input-value ", ShellWord(port.name + "=VALUE")),
        EstimateGain({input})));
  }
}

// Remarks that differ only in their numbers and names are one obstacle.
std::string KindOfRemark(const Remark& remark, const Origin& origin) {
  std::string kind = absl::StrCat(remark.pass, " ", origin.op, " ");
  bool in_name = false;
  for (const char c : remark.reason) {
    in_name ^= c == '"';
    if (!in_name && absl::ascii_isalpha(c)) kind += c;
  }
  return kind;
}

struct DeclinedNodes {
  const Remark* first_remark = nullptr;
  std::vector<int32_t> origins;
  std::vector<const Value*> unfolded;  // The results of those whose inputs are all constant.
};

// Whether the remedy names a flag whose gain has been measured, which beats an estimate.
bool IsMeasured(const Remark& remark, const std::vector<Blocker>& blockers) {
  return absl::c_any_of(blockers, [&](const Blocker& blocker) {
    const char* flag = blocker.kind() == "dimension" ? "--input-shape" : "--freeze-initializers";
    return blocker.measured() && absl::StrContains(remark.remedy, flag);
  });
}

void AddDeclined(const Outcome& outcome, std::vector<Blocker>& blockers) {
  std::map<std::string, DeclinedNodes> groups;
  ForEachNode(*outcome.optimized.graph, [&](const Node& node) {
    std::set<std::string> seen;
    for (const int32_t origin : node.origins) {
      for (const Remark& remark : outcome.journal.fates[origin].remarks) {
        const std::string kind = KindOfRemark(remark, outcome.loaded.origins[origin]);
        if (IsMeasured(remark, blockers) || !seen.insert(kind).second) continue;
        DeclinedNodes& group = groups[kind];
        if (group.origins.empty()) group.first_remark = &remark;
        group.origins.push_back(origin);
        if (absl::c_any_of(node.inputs(), IsLive)) continue;
        group.unfolded.insert(group.unfolded.end(), node.outputs().begin(), node.outputs().end());
      }
    }
  });
  for (const auto& [kind, group] : groups) {
    const Origin& first = outcome.loaded.origins[group.origins[0]];
    const int64_t count = std::ssize(group.origins);
    const std::string reason =
        absl::StrCat(first.op, " ", Quoted(first.name),
                     count > 1 ? absl::StrCat(" and ", count - 1, " like it") : "", ": ",
                     group.first_remark->reason);
    blockers.push_back(MakeBlocker("declined", reason, group.first_remark->remedy,
                                   count + EstimateGain(group.unfolded)));
    blockers.back().mutable_nodes()->Add(group.origins.begin(), group.origins.end());
  }
}

}  // namespace

void DescribeBlockers(const Outcome& outcome, Report& report) {
  std::vector<Blocker> blockers;
  AddDimensions(outcome, blockers);
  AddInitializers(outcome, blockers);
  AddSettings(*outcome.optimized.graph, blockers);
  AddDeclined(outcome, blockers);
  std::ranges::stable_sort(blockers, std::greater(), &Blocker::gain);
  for (Blocker& blocker : blockers) {
    if (blocker.gain() > 0) *report.add_blockers() = std::move(blocker);
  }
}

}  // namespace foldc::report
