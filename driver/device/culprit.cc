#include "driver/device/culprit.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "compiler/ops/operands.h"
#include "compiler/tensor/elements.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

using ValueSet = absl::flat_hash_set<const Value*>;

std::vector<Value*> ReadBy(const Node& node) {
  std::vector<Value*> values = node.CapturedValues();
  values.insert(values.end(), node.inputs().begin(), node.inputs().end());
  std::erase(values, nullptr);
  return values;
}

ValueSet AncestorsOf(const Value& value) {
  ValueSet ancestors;
  std::vector<const Value*> pending{&value};
  while (!pending.empty()) {
    const Node* producer = pending.back()->producer();
    pending.pop_back();
    if (producer == nullptr) continue;
    for (const Value* input : ReadBy(*producer)) {
      if (ancestors.insert(input).second) pending.push_back(input);
    }
  }
  return ancestors;
}

// In the graph's order.
std::vector<const Value*> LiveFloats(const Graph& graph) {
  ValueSet live(graph.inputs().begin(), graph.inputs().end());
  std::vector<const Value*> floats;
  for (const Node* node : graph.Nodes()) {
    const auto is_live = [&](const Value* value) { return live.contains(value); };
    if (node->Is("Shape") || std::ranges::none_of(ReadBy(*node), is_live)) continue;
    for (const Value* output : node->outputs()) {
      if (output == nullptr) continue;
      live.insert(output);
      if (IsFloat(output->dtype())) floats.push_back(output);
    }
  }
  return floats;
}

// Of the scores that pass the threshold, those within a few units in the last place of another.
int64_t CountTies(const Node& suppression, const ValueData& values) {
  constexpr double kRounding = 1e-6;
  const Value* source = suppression.input(1);
  // Exporters reshape them inside an If, whose own values are not known.
  while (!values.contains(source) && source->producer() != nullptr &&
         IsAnyOf(*source->producer(), "Identity Reshape Unsqueeze")) {
    source = source->producer()->input(0);
  }
  if (!values.contains(source)) return 0;
  std::vector<double> scores = ToDoubles(values.at(source).tensor());
  const double least = Operands(suppression).KnownNumber(4).value_or(-INFINITY);
  std::erase_if(scores, [&](double score) { return !(score > least); });
  std::ranges::sort(scores);
  const auto ties_with_next = [&](size_t i) {
    return i + 1 < scores.size() && scores[i + 1] - scores[i] <= kRounding * std::abs(scores[i]);
  };
  int64_t ties = 0;
  for (size_t i = 0; i < scores.size(); ++i)
    ties += ties_with_next(i) || (i > 0 && ties_with_next(i - 1)) ? 1 : 0;
  return ties;
}

}  // namespace

std::string DescribeTies(const Value& wrong, const ValueData& values) {
  ValueSet sources = AncestorsOf(wrong);
  sources.insert(&wrong);
  std::string text;
  const auto describe = [&](const Node& node) {
    const int64_t ties = text.empty() && node.Is("NonMaxSuppression") ? CountTies(node, values) : 0;
    if (ties == 0) return;
    text = absl::StrCat(node.Describe(), " picks among ", ties,
                        " scores that tie up to rounding, so right results may differ");
  };
  for (const Node* node : wrong.graph().Nodes()) {
    const auto is_source = [&](const Value* value) { return sources.contains(value); };
    if (std::ranges::none_of(node->outputs(), is_source)) continue;
    describe(*node);
    for (const Subgraph& body : node->subgraphs()) ForEachNode(*body.graph, describe);
  }
  return text;
}

const Value& FindFirstWrongValue(const Value& wrong,
                                 absl::FunctionRef<std::optional<bool>(const Value&)> is_right) {
  // Each probe compiles the model, so those that tell nothing must not go on for long.
  constexpr int kMostProbes = 32;
  const Value* first = &wrong;
  std::vector<const Value*> suspects = LiveFloats(wrong.graph());
  const auto keep_suspects = [&](const Value& value, bool among_ancestors) {
    const ValueSet ancestors = AncestorsOf(value);
    std::erase_if(suspects, [&](const Value* suspect) {
      return suspect == &value || ancestors.contains(suspect) != among_ancestors;
    });
  };
  keep_suspects(wrong, /*among_ancestors=*/true);
  for (int probe = 0; probe < kMostProbes && !suspects.empty(); ++probe) {
    const Value* middle = suspects[suspects.size() / 2];
    const std::optional<bool> right = is_right(*middle);
    if (!right) {
      std::erase(suspects, middle);
      continue;
    }
    if (!*right) first = middle;
    keep_suspects(*middle, /*among_ancestors=*/!*right);
  }
  return *first;
}

}  // namespace foldc
