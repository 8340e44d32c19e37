#include "passes/simplify/expands.h"

#include "passes/simplify/build.h"
#include "passes/simplify/match.h"

namespace foldc {

bool MergeReshapeIntoExpand(Node& node, Rewriter& rewriter) {
  const Node* expand = SoleFeeder(node, 0, "Expand", rewriter);
  if (expand == nullptr || expand->input(0)->constant() == nullptr) return false;
  const Value& source = *expand->input(0);
  const std::optional<Shape> from = expand->output()->type().StaticShape();
  const std::optional<Shape> to = node.output()->type().StaticShape();
  if (!from || !to || Count(*from) == 0) return false;
  // Each axis that is not of size 1 keeps its place among those, and the source's size along it.
  Shape shape(to->size(), 1);
  int64_t old_axis = 0;
  for (size_t axis = 0; axis < to->size(); ++axis) {
    if ((*to)[axis] == 1) continue;
    while (old_axis < std::ssize(*from) && (*from)[old_axis] == 1) ++old_axis;
    if (old_axis == std::ssize(*from) || (*from)[old_axis] != (*to)[axis]) return false;
    const int64_t own_axis = old_axis++ - std::ssize(*from) + source.rank();
    if (own_axis >= 0) shape[axis] = source.constant()->shape()[own_axis];
  }
  if (Count(*from) != Count(*to) || !rewriter.Afford(BytesLeftBehind(source))) return false;
  Value* reshaped = rewriter.Constant(source.constant()->Reshaped(shape), source.name());
  Value* target = rewriter.Constant(Tensor::Vector(*to), "shape");
  return ReplaceNode(node, rewriter.Emit("Expand", {reshaped, target}), rewriter);
}

}  // namespace foldc
