// A merge sort. In each pass a key counts the lesser keys in a group of sorted runs, and that is
// its place in the group.
#include "codegen/ops/sort.h"

#include <algorithm>

namespace foldc {
namespace {

// How many of the `length` sorted keys from `first` on are below `key`. `length` is a power of two.
Expr CountBelow(const StageBuilder& builder, FieldId keys, const Exprs& first, int axis,
                int64_t length, Expr key) {
  const auto is_below = [&](Expr offset) {
    const Exprs at = With(first, axis, first[axis] + offset);
    const Expr inside = InBounds(at, builder.field(keys).shape);
    return ToIndex(And(inside, Less(builder.Load(keys, at), key)), 0, 1);
  };
  Expr count = 0;
  for (int64_t step = length / 2; step > 0; step /= 2)
    count = count + (is_below(count + (step - 1)) * step);
  return count + is_below(count);
}

FieldId Merged(StageBuilder& builder, FieldId keys, int axis, const Sweep& sweep, bool is_last) {
  const Dims& shape = builder.field(keys).shape;
  const int64_t run_length = sweep.span;
  const FieldId merged = builder.Pin(builder.Temporary(builder.field(keys).dtype, shape));
  const Dim group = is_last ? shape[axis] : sweep.count * run_length;
  const Exprs axes = AxesOf(shape);
  const Expr run = Variable("r0", sweep.count);
  const Expr start = axes[axis] / group * group;
  const Expr key = builder.Load(keys, axes);
  const Expr lesser = CountBelow(builder, keys, With(axes, axis, start + (run * run_length)), axis,
                                 run_length, key);
  const Expr rank = Placeholder("first", DType::kInt32);
  const Expr place = start + ToIndex(rank, 0, group - 1);
  const Reduction ranking{.result = rank,
                          .identity = Zero(DType::kInt32),
                          .combine = Add,
                          .term = Convert(lesser, DType::kInt32)};
  builder.Add({.work = ReduceStage{.axes = axes, .inner = {run}, .reductions = {ranking}},
               .stores = {{.field = merged, .index = With(axes, axis, place), .value = key}}});
  return merged;
}

}  // namespace

FieldId Sorted(StageBuilder& builder, FieldId keys, int axis) {
  // Runs of one key need no search, so the first pass takes more of them.
  const std::vector<Sweep> sweeps = SweepsOver(builder.field(keys).shape[axis], 64, 8);
  for (const Sweep& sweep : sweeps)
    keys = Merged(builder, keys, axis, sweep, &sweep == &sweeps.back());
  return keys;
}

}  // namespace foldc
