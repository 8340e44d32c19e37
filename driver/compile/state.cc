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

std::optional<uint32_t> IndexOf(absl::Span<const runtime::Port> ports, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &runtime::Port::name);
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

std::vector<StatePair> UsualPairs(const runtime::Signature& signature) {
  std::vector<StatePair> pairs;
  for (uint32_t input = 0; input < signature.inputs.size(); ++input) {
    for (const std::string& name : UsualOutputNames(signature.inputs[input].name)) {
      const std::optional<uint32_t> output = IndexOf(signature.outputs, name);
      if (!output) continue;
      pairs.push_back({input, *output});
      break;
    }
  }
  return pairs;
}

std::string NameList(absl::Span<const runtime::Port> ports) {
  constexpr size_t kListed = 8;
  return absl::StrCat(
      absl::StrJoin(ports.subspan(0, kListed), ", ",
                    [](std::string* out, const runtime::Port& port) { *out += Quoted(port.name); }),
      ports.size() > kListed ? ", ..." : "");
}

// Either name may hold a "=".
absl::StatusOr<std::vector<StatePair>> PairsOf(std::string_view argument,
                                               const runtime::Signature& signature) {
  std::vector<StatePair> pairs =
      argument == "auto" ? UsualPairs(signature) : std::vector<StatePair>();
  for (size_t at = argument.find('='); at != std::string_view::npos && pairs.empty();
       at = argument.find('=', at + 1)) {
    const std::optional<uint32_t> input = IndexOf(signature.inputs, argument.substr(0, at));
    const std::optional<uint32_t> output = IndexOf(signature.outputs, argument.substr(at + 1));
    if (input && output) pairs.push_back({*input, *output});
  }
  if (!pairs.empty()) return pairs;
  return WithRemedy(BadUsage("it names no input and output of the model"),
                    absl::StrCat("give INPUT=OUTPUT; the inputs are ", NameList(signature.inputs),
                                 " and the outputs ", NameList(signature.outputs)));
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

absl::Status AddPairs(std::string_view argument, const Graph& graph, runtime::Plan& plan) {
  const runtime::Signature& signature = plan.signatures[0];
  FOLDC_ASSIGN_OR_RETURN(const std::vector<StatePair> pairs, PairsOf(argument, signature));
  for (StatePair pair : pairs) {
    pair.appends =
        Updates(graph, signature.outputs[pair.output].name, signature.inputs[pair.input].name);
    const absl::Status fits = Guarded([&] { runtime::CheckStatePair(plan, plan.state, pair); });
    if (!fits.ok()) {
      return WithRemedy(BadUsage(fits.message()),
                        "name each input and output once, and do not pin a size that grows");
    }
    plan.state.push_back(pair);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status DeclareState(absl::Span<const std::string> arguments, const Graph& graph,
                          runtime::Plan& plan) {
  for (const std::string& argument : arguments) {
    FOLDC_RETURN_IF_ERROR(
        WithSubject(AddPairs(argument, graph, plan), absl::StrCat("--state ", Quoted(argument))));
  }
  return absl::OkStatus();
}

}  // namespace foldc
