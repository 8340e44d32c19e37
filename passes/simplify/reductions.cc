#include "passes/simplify/reductions.h"

#include <algorithm>
#include <set>

#include "compiler/ops/math.h"
#include "passes/simplify/build.h"
#include "passes/simplify/match.h"

namespace foldc {

bool RemoveNoOpReduce(Node& node, Rewriter& rewriter) {
  const auto view = ReadReduce(node);
  Value* x = node.input(0);
  const auto is_single = [&](int64_t axis) { return x->type().dim(axis).Is(1); };
  if (!view.ok() || !std::ranges::all_of(view->axes, is_single)) return false;
  return (view->keep_dims || view->axes.empty()) && ReplaceNode(node, x, rewriter);
}

bool MergeReductions(Node& node, Rewriter& rewriter) {
  const Node* first = SoleFeeder(node, 0, node.op().type, rewriter);
  if (first == nullptr) return false;
  const auto inner = ReadReduce(*first);
  const auto outer = ReadReduce(node);
  if (!inner.ok() || !outer.ok() || inner->keep_dims != outer->keep_dims || inner->axes.empty()) {
    return false;
  }
  Value* x = first->input(0);
  // Integers are rounded at each stage, and runtimes differ on what no elements give.
  const auto is_empty = [&](int64_t axis) { return x->type().dim(axis).Is(0); };
  const bool rounds = !IsFloat(x->dtype()) && !IsAnyOf(node, "ReduceMax ReduceMin");
  if (rounds || std::ranges::any_of(AllAxes(x->rank()), is_empty)) return false;
  Ints left;
  for (const int64_t axis : AllAxes(x->rank())) {
    if (inner->keep_dims || std::ranges::count(inner->axes, axis) == 0) left.push_back(axis);
  }
  std::set<int64_t> merged(inner->axes.begin(), inner->axes.end());
  for (const int64_t axis : outer->axes) merged.insert(left[axis]);
  const Ints axes(merged.begin(), merged.end());

  Attributes attributes = {{"keepdims", int64_t{outer->keep_dims}}};
  std::vector<Value*> inputs = {x};
  if (node.opset() >= (node.Is("ReduceSum") ? 13 : 18)) {
    inputs.push_back(rewriter.Constant(Tensor::Vector(axes), "axes"));
  } else {
    attributes.Set("axes", axes);
  }
  return ReplaceNode(node, rewriter.Insert(node.op(), inputs, attributes, 1).output(), rewriter);
}

// Not before ArgMin, nor for Exp or Sigmoid: their results tie where they saturate.
bool RemoveSoftmaxBeforeArgMax(Node& node, Rewriter& rewriter) {
  const Node* softmax = SoleFeeder(node, 0, "Softmax LogSoftmax", rewriter);
  if (softmax == nullptr || BitsOf(node.input(0)->dtype()) < 32) return false;
  const auto axes = ReadSoftmax(*softmax);
  const auto view = ReadReduce(node);
  if (!axes.ok() || !view.ok() || *axes != view->axes) return false;
  rewriter.SetInput(node, 0, softmax->input(0));
  return true;
}

// Where the softmax underflows to 0, the result is its true logarithm and no longer -infinity.
bool FuseLogSoftmax(Node& node, Rewriter& rewriter) {
  const Node* softmax = SoleFeeder(node, 0, "Softmax", rewriter);
  if (softmax == nullptr) return false;
  const OpName op{.type = "LogSoftmax", .opset = softmax->opset()};
  return ReplaceNode(
      node, rewriter.Insert(op, softmax->inputs(), softmax->attributes(), 1).output(), rewriter);
}

}  // namespace foldc
