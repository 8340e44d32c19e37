// Copies of graphs. They share the elements of constants with the original.
#ifndef FOLDC_COMPILER_IR_CLONE_H_
#define FOLDC_COMPILER_IR_CLONE_H_

#include <vector>

#include "compiler/ir/model.h"

namespace foldc {

Model CloneModel(const Model& model);

struct InlinedGraph {
  std::vector<Value*> outputs;  // One for each of the body's.
  std::vector<Node*> nodes;     // In order.
  std::vector<Value*> constants;
};

// Copies the nodes and constants of `body` into `target`, in front of `before` (last if null).
// `inputs` stand for the body's inputs; a null or missing one is omitted where it is read. Values
// that the body captures are read as they are. In a pass, use Rewriter::Inline.
InlinedGraph InlineGraph(const Graph& body, ValueSpan inputs, Graph& target, Node* before);

// Appends copies of `nodes` to `target`, which read `replacements` for `originals`, and whose
// shapes are yet to be inferred. Returns what stands for each of `results` there.
std::vector<Value*> AppendCopies(absl::Span<Node* const> nodes, ValueSpan originals,
                                 ValueSpan replacements, ValueSpan results, Graph& target);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_CLONE_H_
