#include "passes/precision/rounding.h"

#include <algorithm>
#include <ranges>

#include "passes/precision/roles.h"

namespace foldc {
namespace {

bool IsNarrow(const Value* value) {
  return value != nullptr &&
         (value->dtype() == DType::kFloat16 || value->dtype() == DType::kBFloat16);
}

bool TellsApart(const Node& reader) {
  const bool makes_integers = reader.Is("Cast") && IsInteger(reader.output()->dtype());
  return precision::Compares(reader) || makes_integers || reader.Is("Floor") || reader.Is("Ceil") ||
         reader.Is("Round") || reader.Is("Mod");
}

}  // namespace

absl::flat_hash_set<const Value*> ValuesToRound(const Graph& graph) {
  std::vector<const Node*> nodes;
  ForEachNode(graph, [&](const Node& node) {
    if (std::ranges::any_of(node.outputs(), IsNarrow)) nodes.push_back(&node);
  });
  absl::flat_hash_set<const Value*> selected;  // By a node whose result must be round.
  absl::flat_hash_set<const Value*> rounded;
  for (const Node* node : std::views::reverse(nodes)) {
    const Role role = precision::RoleOf(*node);
    for (const Value* output : node->outputs()) {
      if (!IsNarrow(output) || !output->is_used()) continue;
      const Node* reader = output->uses()[0].node;
      const bool is_shared =
          std::ranges::any_of(output->uses(), [&](const Use& use) { return use.node != reader; });
      if (!is_shared && !selected.contains(output) && !TellsApart(*reader)) continue;
      if (precision::Selects(role)) {
        selected.insert(node->inputs().begin(), node->inputs().end());
      } else if (role != Role::kBranches && !node->Is("Cast")) {
        rounded.insert(output);
      }
    }
  }
  return rounded;
}

}  // namespace foldc
