#include "compiler/ir/sort.h"

#include "absl/container/flat_hash_map.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

struct Visit {
  Node* node;
  std::vector<Value*> pending;  // What the node reads, last first.
};

Visit StartVisit(Node& node) {
  std::vector<Value*> reads = node.CapturedValues();
  reads.insert(reads.end(), node.inputs().rbegin(), node.inputs().rend());
  return {.node = &node, .pending = std::move(reads)};
}

}  // namespace

absl::Status SortNodes(Graph& graph) {
  absl::flat_hash_map<const Node*, bool> placed;
  std::vector<Visit> path;
  for (Node* root : graph.Nodes()) {
    if (placed.try_emplace(root, false).second) path.push_back(StartVisit(*root));
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.pending.empty()) {
        graph.MoveNode(*visit.node, nullptr);
        placed[visit.node] = true;
        path.pop_back();
        continue;
      }
      const Value* value = visit.pending.back();
      visit.pending.pop_back();
      if (value == nullptr || value->producer() == nullptr || &value->graph() != &graph) continue;
      const auto [entry, is_new] = placed.try_emplace(value->producer(), false);
      if (is_new) {
        path.push_back(StartVisit(*value->producer()));
      } else if (!entry->second) {
        return WithSubject(
            Invalid("it is in a cycle: its output ", Quoted(value->name()), " depends on itself"),
            value->producer()->Describe());
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace foldc
