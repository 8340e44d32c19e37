// Pooling: each result combines a few neighbouring elements.
#include "codegen/ops/window.h"

#include "codegen/ops/builder.h"

namespace foldc {
namespace {

ExprSpan Spatial(const Exprs& index) { return ExprSpan(index).subspan(2); }

Expr Larger(Expr a, Expr b) { return Apply(Op::kMaxNumber, {a, b}); }

// Whether every window has a tap on the element that its taps outside the input are nearest to.
bool CanClampTaps(const Window& window, int axis) {
  const Dim last_start =
      ((window.output[axis] - 1) * window.strides[axis]) - window.pads_begin[axis];
  return window.dilations[axis] == 1 && window.input[axis].SurelyAtLeast(1) &&
         IsAtLeast(window.kernel[axis] - 1, window.pads_begin[axis]) &&
         IsAtLeast(window.input[axis] - 1, last_start);
}

// Where a window is a little larger than its padded input, runtimes clip it. A free size's formula
// gives no window there, so such a call is refused.
absl::StatusOr<Window> CheckedPool(const StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(Window window, ReadPool(builder.operands()));
  for (int axis = 0; axis < window.rank() && !window.ceil_mode; ++axis) {
    const Dim& size = window.input[axis];
    const Dim room = size + window.pads_begin[axis] + window.pads_end[axis] - window.Extent(axis);
    if (size.is_number() || IsAtLeast(room + 1, size) || window.strides[axis] == 1) continue;
    builder.Require(
        Dim::Max(room, 0 - size),
        "an axis of size {} is smaller than its window, which only a pinned size may be", {size});
  }
  return window;
}

// MaxPool's indices: the first position in each window that holds its maximum.
void FindMaxima(StageBuilder& builder, const Window& window) {
  const Monoid first = Monoid::Least(DType::kInt32);
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    const Exprs at = TapIndex(window, index[0], index[1], Spatial(index), tap);
    const Expr is_maximum = And(InBounds(at, builder.shape(0)),
                                Equal(builder.In(0, at), builder.Load(builder.output(), index)));
    return Select(is_maximum, Convert(Flatten(Spatial(at), window.input), DType::kInt32),
                  first.identity);
  };
  const auto in_whole_input = [&](const Exprs& index, Expr position) {
    Exprs at = Unflatten(ToIndex(position, 0, Count(window.input) - 1), window.input);
    at.insert(at.begin(), {index[0], index[1]});
    Dims shape = builder.shape(0);
    if (window.column_major) {
      std::reverse(at.begin() + 2, at.end());
      std::reverse(shape.begin() + 2, shape.end());
    }
    return Convert(Flatten(at, shape), DType::kInt64);
  };
  builder.Reduce(builder.output(1), DimsOf(window.kernel), first, term, in_whole_input);
}

absl::Status MaxPool(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Window window, CheckedPool(builder));
  const Expr lowest = Lowest(builder.dtype(0));
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    Exprs at = TapIndex(window, index[0], index[1], Spatial(index), tap);
    for (int axis = 0; axis < window.rank(); ++axis) {
      // Seeing an element twice changes no maximum, and saves the test.
      if (CanClampTaps(window, axis)) at[axis + 2] = Clamp(at[axis + 2], 0, window.input[axis] - 1);
    }
    return Select(InBounds(at, builder.shape(0)), builder.In(0, at), lowest);
  };
  builder.Reduce(builder.output(), DimsOf(window.kernel), {.identity = lowest, .combine = Larger},
                 term, AsItIs);
  if (builder.has_output(1) && builder.node().output(1)->is_used()) FindMaxima(builder, window);
  return absl::OkStatus();
}

// How many taps of `axis` count towards the average at `position`.
Expr CountedTaps(const Window& window, int axis, Expr position) {
  const Expr start = (position * window.strides[axis]) - window.pads_begin[axis];
  const auto taps_before = [&](const Dim& edge) {
    const int64_t dilation = window.dilations[axis];
    return Clamp((edge - start + (dilation - 1)) / dilation, 0, window.kernel[axis]);
  };
  if (window.count_include_pad) return taps_before(window.input[axis] + window.pads_end[axis]);
  return taps_before(window.input[axis]) - taps_before(0);
}

absl::Status AveragePool(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Window window, CheckedPool(builder));
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    return builder.In(0, TapIndex(window, index[0], index[1], Spatial(index), tap));
  };
  const auto average = [&](const Exprs& index, Expr sum) {
    Expr count = 1;
    for (int axis = 0; axis < window.rank(); ++axis) {
      const Expr taps = CountedTaps(window, axis, index[axis + 2]);
      count = count->is_constant() ? taps * count->number : Multiply(count, taps);
    }
    return Divide(sum, count->is_constant() ? std::max<int64_t>(count->number, 1) : Max(count, 1));
  };
  builder.Reduce(builder.output(), DimsOf(window.kernel), Monoid::Sum(builder.dtype(0)), term,
                 average);
  return absl::OkStatus();
}

absl::Status LpPool(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Window window, CheckedPool(builder));
  const auto p = static_cast<double>(window.p);
  const auto power = [](Expr x, double exponent) {
    return Apply(Op::kPower, {Apply(Op::kAbs, {x}), LiteralLike(x, exponent)});
  };
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    return power(builder.In(0, TapIndex(window, index[0], index[1], Spatial(index), tap)), p);
  };
  builder.Reduce(builder.output(), DimsOf(window.kernel), Monoid::Sum(builder.dtype(0)), term,
                 [&](const Exprs&, Expr sum) { return power(sum, 1 / p); });
  return absl::OkStatus();
}

// Each element of the image gathers from the blocks that cover it.
absl::Status Col2Im(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Window window, ReadCol2Im(builder.operands()));
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    Exprs block;
    Exprs covers;
    for (int axis = 0; axis < window.rank(); ++axis) {
      const Expr start =
          index[axis + 2] + window.pads_begin[axis] - (tap[axis] * window.dilations[axis]);
      block.push_back(start / window.strides[axis]);
      covers.push_back(Same(start % window.strides[axis], 0));
    }
    covers.push_back(InBounds(block, window.output));
    const Expr row = (index[1] * Count(window.kernel)) + Flatten(tap, DimsOf(window.kernel));
    return Select(All(covers), builder.In(0, {index[0], row, Flatten(block, window.output)}),
                  Zero(builder.dtype(0)));
  };
  builder.Reduce(builder.output(), DimsOf(window.kernel), Monoid::Sum(builder.dtype(0)), term,
                 AsItIs);
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({
    {"AveragePool", AveragePool},
    {"Col2Im", Col2Im},
    {"LpPool", LpPool},
    {"MaxPool", MaxPool},

});

}  // namespace

Exprs TapIndex(const Window& window, Expr image, Expr channel, ExprSpan position, ExprSpan tap) {
  Exprs index = {image, channel};
  for (int axis = 0; axis < window.rank(); ++axis) {
    index.push_back(Dot({position[axis], tap[axis], window.pads_begin[axis]},
                        {window.strides[axis], window.dilations[axis], -1}));
  }
  return index;
}

absl::Span<const OpStages> WindowOps() { return kOps; }

}  // namespace foldc
