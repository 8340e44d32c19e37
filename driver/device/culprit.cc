#include "driver/device/culprit.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"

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

}  // namespace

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
