// Makes nodes and constants in the form that the model's opset wants.
#ifndef FOLDC_PASSES_SIMPLIFY_BUILD_H_
#define FOLDC_PASSES_SIMPLIFY_BUILD_H_

#include <optional>
#include <string_view>

#include "compiler/ops/movement.h"
#include "compiler/rewrite/rewriter.h"

namespace foldc {

// Makes the readers of the node's first output read `value`. Returns true, to end a pass with.
bool ReplaceNode(Node& node, Value* value, Rewriter& rewriter);

// A node like `node`, which has one output and no subgraphs, on other inputs.
Value* EmitCopy(const Node& node, ValueSpan inputs, Rewriter& rewriter);

// Moves the node that was just emitted for `made` in front of `place`, for readers that come before
// the visited node. Returns `made`.
inline Value* PlacedAt(Node& place, Value* made) {
  place.graph().MoveNode(*made->producer(), &place);
  return made;
}

Value* EmitSlice(Value* data, absl::Span<const SliceRange> ranges, Rewriter& rewriter);
// `op` is Squeeze or Unsqueeze.
Value* EmitWithAxes(std::string_view op, Value* data, const Ints& axes, Rewriter& rewriter);
Node& EmitSplit(Value* data, int axis, const Ints& sizes, Rewriter& rewriter);

// Evaluates a standard operator with one output, leaving the graph alone.
std::optional<Tensor> Compute(std::string_view op, absl::Span<const Tensor> inputs,
                              Attributes attributes);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_BUILD_H_
