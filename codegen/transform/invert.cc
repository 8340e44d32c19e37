#include "codegen/transform/invert.h"

#include <algorithm>
#include <numeric>

#include "codegen/ir/index.h"

namespace foldc {
namespace {

// Solves `index` == `position` for the `axes` in it. That takes an affine index whose axes are
// digits: each one's step is larger than the reach of all the finer ones.
bool Solve(Expr index, Expr position, ExprSpan axes, Inverse& inverse) {
  const std::optional<AffineIndex> affine = AsAffine(index, axes);
  if (!affine) return false;
  const Dims& steps = affine->steps;
  Ints order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    return std::pair(Typical(steps[axis]), steps[axis].Roots().size());
  });
  Expr rest = position - affine->offset;
  Dim reach = Greatest(index) - Least(index);
  for (const int64_t axis : order) {
    const Dim& step = steps[axis];
    if (step.Is(0)) continue;
    reach = reach - (step * Greatest(axes[axis]));
    if (!IsAtLeast(step - 1, reach) || IsNegative(step) || !inverse.point[axis].is_null())
      return false;
    // A free step that can be 0 reads one element many times.
    if (step.is_symbolic() && reach + 1 != step) return false;
    inverse.point[axis] = rest / step;
    rest = rest % step;
  }
  inverse.guard = All({inverse.guard, Same(rest, 0)});
  return true;
}

// A reshape that merges axes is affine only as a whole. So the field's axes are solved for
// together, but for those whose index `is_apart`.
std::optional<Inverse> SolveAll(ExprSpan index, DimSpan shape, ExprSpan axes,
                                absl::FunctionRef<bool(Expr)> is_apart) {
  const Exprs position = AxesOf(shape);
  Inverse inverse{.point = Exprs(axes.size())};
  Expr joint_index = 0;
  Expr joint_position = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    if (is_apart(index[axis])) {
      if (!Solve(index[axis], position[axis], axes, inverse)) return std::nullopt;
    } else {
      joint_index = (joint_index * shape[axis]) + index[axis];
      joint_position = (joint_position * shape[axis]) + position[axis];
    }
  }
  if (!Solve(joint_index, joint_position, axes, inverse)) return std::nullopt;
  return inverse;
}

}  // namespace

std::optional<Inverse> InverseOf(const Pipeline& pipeline, Expr load, ExprSpan axes) {
  const Dims& shape = pipeline.FieldOf(load).shape;
  if (InBounds(load->operands, shape) != 1) return std::nullopt;
  std::optional<Inverse> inverse = SolveAll(
      load->operands, shape, axes, [&](Expr index) { return AsAffine(index, axes).has_value(); });
  if (!inverse) inverse = SolveAll(load->operands, shape, axes, [](Expr) { return false; });
  if (!inverse) return std::nullopt;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis]->is_constant()) inverse->point[axis] = 0;
    if (inverse->point[axis].is_null()) return std::nullopt;  // A broadcast.
  }
  inverse->guard = All({inverse->guard, InBounds(inverse->point, ExtentsOf(axes))});
  return inverse;
}

}  // namespace foldc
