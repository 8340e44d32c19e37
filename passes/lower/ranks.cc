// A kernel needs its tensors' ranks. Where those depend on the branch of an If, the nodes after it
// move into both branches, until the ranks agree again or one branch turns out invalid.
#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "compiler/ir/clone.h"
#include "passes/lower/passes.h"

namespace foldc {
namespace {

// Several such Ifs double each other's branches.
constexpr int64_t kMostCopiedNodes = 1 << 18;

struct Copied {
  int64_t nodes = 0;
};

// Also true of a shape whose length differs, since that is a rank to be.
bool DiffersInRank(const Value& value) {
  const Node* node = value.ProducedBy("If");
  if (node == nullptr) return false;
  const Value& a = *node->subgraph("then_branch")->outputs()[value.output_index()];
  const Value& b = *node->subgraph("else_branch")->outputs()[value.output_index()];
  if (a.rank() < 0 || b.rank() < 0) return DiffersInRank(a) || DiffersInRank(b);
  const auto is_shape = [](const Value& vector) {
    return vector.rank() == 1 && vector.dtype() == DType::kInt64 &&
           (vector.type().elements || vector.constant() != nullptr);
  };
  return a.rank() != b.rank() || (is_shape(a) && is_shape(b) && a.type().dims != b.type().dims);
}

std::vector<Value*> ValuesRead(const Node& node) {
  std::vector<Value*> values = node.CapturedValues();
  std::ranges::copy_if(node.inputs(), std::back_inserter(values),
                       [](const Value* input) { return input != nullptr; });
  return values;
}

// An If, and the nodes that depend on it up to `last`.
struct Tail {
  Tail(const Node& fork, Node& last) : members({&fork}) {
    const auto is_member = [&](const Value* value) { return members.contains(value->producer()); };
    for (Node* node = fork.next(); node != last.next(); node = node->next()) {
      if (std::ranges::none_of(ValuesRead(*node), is_member)) continue;
      members.insert(node);
      nodes.push_back(node);
    }
    AddResults(fork);
    for (const Node* node : nodes) AddResults(*node);
  }

  void AddResults(const Node& node) {
    const auto is_outside = [&](const Use& use) {
      const Node* holder = use.node;
      while (&holder->graph() != &node.graph()) holder = holder->graph().parent();
      return !members.contains(holder);
    };
    for (Value* output : node.outputs()) {
      if (output != nullptr && std::ranges::any_of(output->uses(), is_outside))
        results.push_back(output);
    }
  }

  absl::flat_hash_set<const Node*> members;
  std::vector<Node*> nodes;     // Without the If.
  std::vector<Value*> results;  // What other nodes read.
};

}  // namespace

bool ContinueInBranches(Node& node, Rewriter& rewriter) {
  const std::vector<Value*> read = ValuesRead(node);
  const auto forked = std::ranges::find_if(read, [&](const Value* value) {
    return &value->graph() == &node.graph() && DiffersInRank(*value);
  });
  if (forked == read.end()) return false;
  const Node& fork = *(*forked)->producer();
  const Tail tail(fork, node);
  int64_t& copied = rewriter.State<Copied>().nodes;
  if (tail.results.empty() || copied > kMostCopiedNodes)
    return rewriter.Missed(node, "too many nodes depend on the rank that an If gives");

  Node& longer =
      rewriter.Insert(fork.op(), fork.inputs(), {}, static_cast<int>(tail.results.size()));
  for (const Subgraph& subgraph : fork.subgraphs()) {
    Graph& branch = longer.AddSubgraph(subgraph.attribute);
    const std::vector<Value*> outputs = InlineGraph(*subgraph.graph, {}, branch, nullptr).outputs;
    for (Value* result : AppendCopies(tail.nodes, fork.outputs(), outputs, tail.results, branch))
      branch.AddOutput({.name = result->name()}, result);
    ForEachNode(branch, [&](const Node& /*inner*/) { ++copied; });
  }
  rewriter.Changed(longer);
  for (int i = 0; i < longer.num_outputs(); ++i)
    rewriter.Replace(tail.results[i], longer.output(i));
  for (Node* moved : tail.nodes) Discard(*moved, rewriter);
  return true;
}

}  // namespace foldc
