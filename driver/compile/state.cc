#include "driver/compile/state.h"

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "driver/common/runtime_status.h"
#include "driver/common/usage.h"
#include "runtime/plan/state_shape.h"

namespace foldc {
namespace {

using runtime::StatePair;

std::optional<uint32_t> IndexOf(absl::Span<const Port> ports, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found == ports.end()) return std::nullopt;
  return static_cast<uint32_t>(found - ports.begin());
}

// What exporters call the output that follows the input `name`.
std::vector<std::string> UsualOutputNames(std::string_view name) {
  const auto replaced = [&](std::string_view from, std::string_view to) {
    return absl::StrReplaceAll(name, {{from, to}});
  };
  std::vector<std::string> names{replaced("past_key_values", "present"),
                                 replaced("past", "present")};
  const std::string lower = absl::AsciiStrToLower(name);
  if (absl::StrContains(lower, "state") || absl::StrContains(lower, "cache")) {
    for (const char* suffix : {"_out", "_output", "_next", "_new", "N"}) {
      names.push_back(absl::StrCat(name, suffix));
    }
    for (const char* prefix : {"out_", "next_", "new_", "updated_"}) {
      names.push_back(absl::StrCat(prefix, name));
    }
    names.insert(names.end(), {replaced("_in", "_out"), replaced("in_", "out_")});
  }
  std::erase(names, name);
  return names;
}

std::vector<StatePair> UsualPairs(const Graph& graph) {
  std::vector<StatePair> pairs;
  for (uint32_t input = 0; input < graph.input_ports().size(); ++input) {
    for (const std::string& name : UsualOutputNames(graph.input_ports()[input].name)) {
      const std::optional<uint32_t> output = IndexOf(graph.output_ports(), name);
      if (!output) continue;
      pairs.push_back({input, *output});
      break;
    }
  }
  return pairs;
}

std::string NameList(absl::Span<const Port> ports) {
  constexpr size_t kListed = 8;
  return absl::StrCat(
      absl::StrJoin(ports.subspan(0, kListed), ", ",
                    [](std::string* out, const Port& port) { *out += Quoted(port.name); }),
      ports.size() > kListed ? ", ..." : "");
}

// Either name may hold a "=".
absl::StatusOr<std::vector<StatePair>> PairsOf(std::string_view argument, const Graph& graph) {
  std::vector<StatePair> pairs = argument == "auto" ? UsualPairs(graph) : std::vector<StatePair>();
  for (size_t at = argument.find('='); at != std::string_view::npos && pairs.empty();
       at = argument.find('=', at + 1)) {
    const std::optional<uint32_t> input = IndexOf(graph.input_ports(), argument.substr(0, at));
    const std::optional<uint32_t> output = IndexOf(graph.output_ports(), argument.substr(at + 1));
    if (input && output) pairs.push_back({*input, *output});
  }
  if (!pairs.empty()) return pairs;
  return WithRemedy(
      BadUsage("it names no input and output of the model"),
      absl::StrCat("give INPUT=OUTPUT; the inputs are ", NameList(graph.input_ports()),
                   " and the outputs ", NameList(graph.output_ports())));
}

bool DependsOn(const Value& value, const Value& input) {
  absl::flat_hash_set<const Value*> seen{nullptr};
  for (std::vector<const Value*> pending{&value}; !pending.empty();) {
    const Value* each = pending.back();
    pending.pop_back();
    if (each == &input) return true;
    if (!seen.insert(each).second || each->producer() == nullptr) continue;
    const std::vector<Value*> captured = each->producer()->CapturedValues();
    pending.insert(pending.end(), captured.begin(), captured.end());
    pending.insert(pending.end(), each->producer()->inputs().begin(),
                   each->producer()->inputs().end());
  }
  return false;
}

// Not so for the cache of an encoder's keys, which a merged decoder computes or passes on.
bool Updates(const Value& output, const Value& input) {
  const Value* value = &output;
  while (const Node* identity = value->ProducedBy("Identity")) value = identity->input(0);
  const Node* branches = value->ProducedBy("If");
  if (branches == nullptr) return value != &input && DependsOn(*value, input);
  return std::ranges::any_of(std::array{"then_branch", "else_branch"}, [&](const char* branch) {
    return Updates(*branches->subgraph(branch)->outputs()[value->output_index()], input);
  });
}

bool Updates(const Graph& graph, std::string_view output_name, std::string_view input_name) {
  const auto output = std::ranges::find(graph.output_ports(), output_name, &Port::name);
  const auto input = std::ranges::find(graph.input_ports(), input_name, &Port::name);
  // With --outputs, the output may be any value.
  if (output == graph.output_ports().end() || input == graph.input_ports().end()) return true;
  return Updates(*graph.outputs()[output - graph.output_ports().begin()],
                 *graph.inputs()[input - graph.input_ports().begin()]);
}

// `plan` may lack signatures, and then only the pairs are compared.
absl::Status AddPair(const runtime::Plan& plan, const StatePair& pair,
                     std::vector<StatePair>& state) {
  const absl::Status fits = Guarded([&] { runtime::CheckStatePair(plan, state, pair); });
  if (!fits.ok()) {
    return WithRemedy(BadUsage(fits.message()),
                      "name each input and output once, and do not pin a size that grows");
  }
  state.push_back(pair);
  return absl::OkStatus();
}

absl::Status AddPairs(std::string_view argument, const Graph& graph, const Graph& lowered,
                      std::vector<StatePair>& state) {
  FOLDC_ASSIGN_OR_RETURN(const std::vector<StatePair> pairs, PairsOf(argument, lowered));
  for (StatePair pair : pairs) {
    pair.appends = Updates(graph, lowered.output_ports()[pair.output].name,
                           lowered.input_ports()[pair.input].name);
    FOLDC_RETURN_IF_ERROR(AddPair({}, pair, state));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<StatePair>> ResolveState(absl::Span<const std::string> arguments,
                                                    const Graph& graph, const Graph& lowered) {
  std::vector<StatePair> state;
  for (const std::string& argument : arguments) {
    FOLDC_RETURN_IF_ERROR(WithSubject(AddPairs(argument, graph, lowered, state),
                                      absl::StrCat("--state ", Quoted(argument))));
  }
  return state;
}

absl::Status CheckState(const runtime::Plan& plan) {
  std::vector<StatePair> checked;
  for (const StatePair& pair : plan.state)
    FOLDC_RETURN_IF_ERROR(WithSubject(AddPair(plan, pair, checked), "--state"));
  return absl::OkStatus();
}

}  // namespace foldc
