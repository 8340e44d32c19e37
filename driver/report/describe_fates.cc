// Links each loaded node to what stands for it in the result.
#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "driver/report/describe.h"
#include "driver/report/wording.h"

namespace foldc::report {
namespace {

constexpr size_t kListedConstants = 4;
constexpr int kListedNodes = 3;

// Follows folded results forward, to the constants that the optimised graph reads in their place.
class ConstantTracer {
 public:
  ConstantTracer(const GraphInfo& before, const GraphInfo& after)
      : before_(before), after_(after), destinations_(before.values_size()) {
    for (const ValueInfo& value : before.values()) {
      if (value.constant()) loaded_constants_.insert(value.name());
    }
    absl::flat_hash_map<std::string_view, int> outputs;
    for (const PortInfo& port : after.outputs()) outputs[port.name()] = port.value();
    for (const PortInfo& port : before.outputs()) {
      const auto found = outputs.find(port.name());
      if (found != outputs.end() && IsConstant(found->second)) {
        Add(found->second, destinations_[port.value()]);
      }
    }
  }

  // Call for every node, readers before producers. Returns where the node's results went.
  std::vector<int> Visit(const NodeInfo& node) {
    std::vector<int> results;
    for (const int output : node.outputs()) {
      if (output < 0) continue;
      for (const int constant : destinations_[output]) Add(constant, results);
    }
    const std::vector<int> passed_on = node.became().empty() ? results : NewConstantsOf(node);
    for (int i = 0; i < node.inputs_size(); ++i) {
      if (node.inputs(i) < 0) continue;
      std::vector<int>& destinations = destinations_[node.inputs(i)];
      if (const std::optional<int> same = ConstantInPlaceOf(node, i)) {
        Add(*same, destinations);
      } else {
        for (const int constant : passed_on) Add(constant, destinations);
      }
    }
    return results;
  }

 private:
  static void Add(int constant, std::vector<int>& list) {
    if (list.size() < kListedConstants && !absl::c_linear_search(list, constant)) {
      list.push_back(constant);
    }
  }

  bool IsConstant(int value) const { return value >= 0 && after_.values(value).constant(); }

  std::optional<int> ConstantInPlaceOf(const NodeInfo& node, int index) const {
    if (node.became().empty()) return std::nullopt;
    const NodeInfo& heir = after_.nodes(node.became(0));
    if (heir.op() != node.op() || index >= heir.inputs_size()) return std::nullopt;
    const int value = heir.inputs(index);
    if (!IsConstant(value)) return std::nullopt;
    const bool same_name = after_.values(value).name() == before_.values(node.inputs(index)).name();
    return node.fate() == "kept" || same_name ? std::optional(value) : std::nullopt;
  }

  std::vector<int> NewConstantsOf(const NodeInfo& node) const {
    std::vector<int> constants;
    if (node.fate() == "kept") return constants;
    for (const int heir : node.became()) {
      for (const int input : after_.nodes(heir).inputs()) {
        if (constants.size() == kListedConstants) return constants;
        if (IsConstant(input) && !loaded_constants_.contains(after_.values(input).name())) {
          Add(input, constants);
        }
      }
    }
    return constants;
  }

  const GraphInfo& before_;
  const GraphInfo& after_;
  absl::flat_hash_set<std::string_view> loaded_constants_;
  std::vector<std::vector<int>> destinations_;  // For each value of `before_`.
};

// The nodes with every reader in front of its producer, whatever order the file had.
std::vector<int> ReadersFirst(const GraphInfo& graph) {
  std::vector<int> producer(graph.values_size(), -1);
  for (int i = 0; i < graph.nodes_size(); ++i) {
    for (const int output : graph.nodes(i).outputs()) {
      if (output >= 0) producer[output] = i;
    }
  }
  const auto for_producers = [&](int node, absl::FunctionRef<void(int)> visit) {
    for (const int input : graph.nodes(node).inputs()) {
      if (input >= 0 && producer[input] >= 0) visit(producer[input]);
    }
  };
  std::vector<int> readers(graph.nodes_size());
  for (int i = 0; i < graph.nodes_size(); ++i) for_producers(i, [&](int p) { ++readers[p]; });
  std::vector<int> order;
  for (int i = 0; i < graph.nodes_size(); ++i) {
    if (readers[i] == 0) order.push_back(i);
  }
  for (size_t i = 0; i < order.size(); ++i) {
    for_producers(order[i], [&](int p) {
      if (--readers[p] == 0) order.push_back(p);
    });
  }
  return order;
}

std::string_view FateName(Fate::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames{"kept", "folded", "rewritten", "removed"};
  return kNames[static_cast<size_t>(kind)];
}

std::string HeirsText(const NodeInfo& node, const GraphInfo& after) {
  std::vector<std::string> heirs;
  for (int i = 0; i < std::min(node.became_size(), kListedNodes); ++i) {
    const NodeInfo& heir = after.nodes(node.became(i));
    heirs.push_back(absl::StrCat(heir.op(), " \"", heir.name(), "\""));
  }
  if (node.became_size() > kListedNodes) {
    heirs.push_back(absl::StrCat(node.became_size() - kListedNodes, " more"));
  }
  return absl::StrJoin(heirs, ", ");
}

std::string WhyKept(const NodeInfo& node, const GraphInfo& after) {
  if (!node.remarks().empty()) return absl::StrCat("Kept: ", node.remarks(0).reason(), ".");
  for (const int heir : node.became()) {
    for (const int input : after.nodes(heir).inputs()) {
      if (input < 0 || after.values(input).constant()) continue;
      return absl::StrCat("Kept: its input \"", after.values(input).name(),
                          "\" is not known until the model runs.");
    }
  }
  return "Kept: no pass that was allowed to run applies to it.";
}

std::string Story(const NodeInfo& node, const Fate& fate, const GraphInfo& after) {
  switch (fate.kind) {
    case Fate::Kind::kFolded:
      if (fate.pass.empty()) return "A constant from the start.";
      return absl::StrCat("Folded by ", fate.pass, ": its result is known ahead of time.");
    case Fate::Kind::kRemoved:
      if (fate.pass.empty()) return "Removed: nothing needs its result.";
      return absl::StrCat("Removed by ", fate.pass, ".");
    case Fate::Kind::kRewritten:
      return absl::StrCat("Rewritten", fate.pass.empty() ? "" : " by ", fate.pass,
                          node.became().empty() ? "" : " into ", HeirsText(node, after), ".");
    case Fate::Kind::kKept:
      break;
  }
  return WhyKept(node, after);
}

// Of concats that were merged into one, all but the one whose name survives are gone.
bool SurvivesAsConcat(const NodeInfo& node, const GraphInfo& after) {
  return absl::c_any_of(node.became(), [&](int index) {
    const NodeInfo& heir = after.nodes(index);
    return IsConcat(heir) && (heir.origins_size() == 1 || heir.name() == node.name());
  });
}

void WriteFate(const Fate& fate, const GraphInfo& after, NodeInfo& node) {
  node.set_fate(FateName(fate.kind));
  if (!fate.pass.empty()) node.set_pass(fate.pass);
  for (const Remark& remark : fate.remarks) {
    RemarkInfo& info = *node.add_remarks();
    info.set_pass(remark.pass);
    info.set_reason(Printable(remark.reason));
    info.set_remedy(Printable(remark.remedy));
  }
  node.set_story(Story(node, fate, after));
  if (IsConcat(node)) node.set_concat_removed(!SurvivesAsConcat(node, after));
}

}  // namespace

bool IsConcat(const NodeInfo& node) {
  return node.op() == "Concat" || node.op().ends_with("ConcatV2");
}

void DescribeFates(const Journal& journal, Report& report) {
  GraphInfo& before = *report.mutable_before();
  const GraphInfo& after = report.after();
  for (int i = 0; i < after.nodes_size(); ++i) {
    for (const int origin : after.nodes(i).origins()) before.mutable_nodes(origin)->add_became(i);
  }
  for (int i = 0; i < before.nodes_size(); ++i) {
    WriteFate(journal.fates[i], after, *before.mutable_nodes(i));
  }
  ConstantTracer tracer(before, after);
  for (const int index : ReadersFirst(before)) {
    NodeInfo& node = *before.mutable_nodes(index);
    const std::vector<int> constants = tracer.Visit(node);
    if (node.fate() == "folded")
      node.mutable_folded_into()->Add(constants.begin(), constants.end());
  }
}

}  // namespace foldc::report
