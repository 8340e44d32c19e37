#include "compiler/ir/graph.h"

#include <gmock/gmock.h>

namespace foldc {
namespace {

using ::testing::ElementsAre;

Node& Add(Graph& graph, std::string type, ValueSpan inputs, Node* before = nullptr) {
  Node& node = graph.AddNode({.type = std::move(type), .opset = 17}, inputs, before);
  node.AddOutput("out");
  return node;
}

TEST(GraphTest, ReplacingAValueReachesOutputsAndSubgraphs) {
  Graph graph;
  Value* x = graph.AddInput({.name = "x"});
  Node& copy = Add(graph, "Identity", {x});
  Node& branch = Add(graph, "If", {x});
  Node& inner = Add(branch.AddSubgraph("then_branch"), "Add", {copy.output(), copy.output()});
  graph.AddOutput({.name = "y"}, copy.output());
  EXPECT_THAT(branch.CapturedValues(), ElementsAre(copy.output()));

  copy.output()->ReplaceAllUsesWith(x);
  graph.Erase(copy);
  EXPECT_THAT(inner.inputs(), ElementsAre(x, x));
  EXPECT_THAT(graph.outputs(), ElementsAre(x));
  EXPECT_THAT(graph.Nodes(), ElementsAre(&branch));

  graph.Erase(branch);
  EXPECT_TRUE(x->has_one_use());
}

TEST(GraphTest, KeepsNodesWhereTheyArePut) {
  Graph graph;
  Node& last = Add(graph, "A", {});
  Node& first = Add(graph, "B", {}, &last);
  EXPECT_THAT(graph.Nodes(), ElementsAre(&first, &last));
  graph.MoveNode(first, nullptr);
  EXPECT_THAT(graph.Nodes(), ElementsAre(&last, &first));
}

}  // namespace
}  // namespace foldc
