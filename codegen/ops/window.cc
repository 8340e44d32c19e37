// Pooling and resizing: each result combines a few neighbouring elements.
#include "codegen/ops/window.h"

#include "codegen/ops/builder.h"
#include "compiler/ops/resize.h"

namespace foldc {
namespace {

ExprSpan Spatial(const Exprs& index) { return ExprSpan(index).subspan(2); }

Expr Larger(Expr a, Expr b) { return Apply(Op::kMaxNumber, {a, b}); }

// Whether every window has a tap on the element that its taps outside the input are nearest to.
bool CanClampTaps(const FixedWindow& window, int axis) {
  const int64_t last_start =
      ((window.output[axis] - 1) * window.strides[axis]) - window.pads_begin[axis];
  return window.dilations[axis] == 1 && window.pads_begin[axis] < window.kernel[axis] &&
         last_start < window.input[axis];
}

// MaxPool's indices: the first position in each window that holds its maximum.
void FindMaxima(StageBuilder& builder, const FixedWindow& window) {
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
    Shape shape = builder.shape(0);
    if (builder.attributes().Int("storage_order", 0) != 0) {
      std::reverse(at.begin() + 2, at.end());
      std::reverse(shape.begin() + 2, shape.end());
    }
    return Convert(Flatten(at, shape), DType::kInt64);
  };
  builder.Reduce(builder.output(1), window.kernel, first, term, in_whole_input);
}

absl::Status MaxPool(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const FixedWindow window, Fixed(ReadPool(builder.operands())));
  const Expr lowest = Lowest(builder.dtype(0));
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    Exprs at = TapIndex(window, index[0], index[1], Spatial(index), tap);
    for (int axis = 0; axis < window.rank(); ++axis) {
      // Seeing an element twice changes no maximum, and saves the test.
      if (CanClampTaps(window, axis)) at[axis + 2] = Clamp(at[axis + 2], 0, window.input[axis] - 1);
    }
    return Select(InBounds(at, builder.shape(0)), builder.In(0, at), lowest);
  };
  builder.Reduce(builder.output(), window.kernel, {.identity = lowest, .combine = Larger}, term,
                 AsItIs);
  if (builder.has_output(1) && builder.node().output(1)->is_used()) FindMaxima(builder, window);
  return absl::OkStatus();
}

// For each output position of `axis`, how many taps count towards the average.
Ints CountedTaps(const FixedWindow& window, int axis) {
  Ints counts = AllAxes(window.output[axis]);
  for (int64_t& position : counts) position = TapsAveraged(window, axis, position);
  return counts;
}

absl::Status AveragePool(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const FixedWindow window, Fixed(ReadPool(builder.operands())));
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    return builder.In(0, TapIndex(window, index[0], index[1], Spatial(index), tap));
  };
  const auto average = [&](const Exprs& index, Expr sum) {
    Expr count = 1;
    for (int axis = 0; axis < window.rank(); ++axis) {
      const Expr taps =
          builder.Lookup(CountedTaps(window, axis), {window.output[axis]}, {index[axis + 2]});
      count = count->is_constant() ? taps * count->number : Multiply(count, taps);
    }
    return Divide(sum, count->is_constant() ? std::max<int64_t>(count->number, 1) : Max(count, 1));
  };
  builder.Reduce(builder.output(), window.kernel, Monoid::Sum(builder.dtype(0)), term, average);
  return absl::OkStatus();
}

absl::Status LpPool(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const FixedWindow window, Fixed(ReadPool(builder.operands())));
  const auto p = static_cast<double>(builder.attributes().Int("p", 2));
  const auto power = [](Expr x, double exponent) {
    return Apply(Op::kPower, {Apply(Op::kAbs, {x}), LiteralLike(x, exponent)});
  };
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    return power(builder.In(0, TapIndex(window, index[0], index[1], Spatial(index), tap)), p);
  };
  builder.Reduce(builder.output(), window.kernel, Monoid::Sum(builder.dtype(0)), term,
                 [&](const Exprs&, Expr sum) { return power(sum, 1 / p); });
  return absl::OkStatus();
}

// Each element of the image gathers from the blocks that cover it.
absl::Status Col2Im(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const FixedWindow window, Fixed(ReadCol2Im(builder.operands())));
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
    const Expr row = (index[1] * Count(window.kernel)) + Flatten(tap, window.kernel);
    return Select(All(covers), builder.In(0, {index[0], row, Flatten(block, window.output)}),
                  Zero(builder.dtype(0)));
  };
  builder.Reduce(builder.output(), window.kernel, Monoid::Sum(builder.dtype(0)), term, AsItIs);
  return absl::OkStatus();
}

struct ResizeTables {
  std::vector<ResizeTable> axes;
  Shape output;
};

// Interpolates `source` along `axes` at once.
void Interpolate(StageBuilder& builder, const ResizeTables& view, IntSpan axes, FieldId source,
                 FieldId target) {
  Shape taps;
  std::vector<FieldId> indices;
  std::vector<FieldId> weights;
  for (const int64_t axis : axes) {
    taps.push_back(view.axes[axis].taps);
    const Shape table = {view.output[axis], taps.back()};
    indices.push_back(builder.Constant(Tensor::Of<int32_t>(table, view.axes[axis].indices)));
    weights.push_back(builder.Constant(Tensor::Of<float>(table, view.axes[axis].weights)));
  }
  const DType type = ComputeType(builder.dtype(0));
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    Exprs at = index;
    Expr weight;
    for (size_t i = 0; i < axes.size(); ++i) {
      const Exprs entry = {index[axes[i]], tap[i]};
      at[axes[i]] = ToIndex(builder.Load(indices[i], entry), 0, builder.shape(0)[axes[i]] - 1);
      const Expr factor = builder.Load(weights[i], entry);
      weight = i == 0 ? factor : Multiply(weight, factor);
    }
    return Multiply(builder.Load(source, at), weight);
  };
  builder.Reduce(target, taps, Monoid::Sum(type), term, AsItIs);
}

// Returns a field of the output's shape, with every axis that has several taps interpolated.
FieldId InterpolateAll(StageBuilder& builder, const ResizeTables& view) {
  constexpr int64_t kMaxTapsAtOnce = 16;
  FieldId current = builder.input(0);
  Shape shape = builder.shape(0);
  Ints pending;
  int64_t taps = 1;
  const auto flush = [&] {
    const FieldId next = builder.Temporary(ComputeType(builder.dtype(0)), shape);
    Interpolate(builder, view, pending, current, next);
    current = next;
    pending.clear();
    taps = 1;
  };
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (view.axes[axis].is_identity()) continue;
    if (!pending.empty() && taps * view.axes[axis].taps > kMaxTapsAtOnce) flush();
    pending.push_back(axis);
    taps *= view.axes[axis].taps;
    shape[axis] = view.output[axis];
  }
  if (!pending.empty()) flush();
  return current;
}

absl::Status Resize(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const ResizeView resize, ReadResize(builder.operands()));
  ResizeTables view{.output = builder.output_shape()};
  for (int axis = 0; axis < std::ssize(view.output); ++axis) {
    FOLDC_ASSIGN_OR_RETURN(view.axes.emplace_back(), Tabulate(builder.operands(), resize, axis));
  }
  if (!resize.is_nearest() && !IsFloat(builder.dtype(0)))
    return Declined("it interpolates integers");
  const FieldId source = resize.is_nearest() ? builder.input(0) : InterpolateAll(builder, view);
  builder.Map(builder.output(), [&](Exprs index) {
    Exprs inside;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const ResizeTable& table = view.axes[axis];
      const auto look_up = [&](const auto& entries) {
        return builder.Lookup(Ints(entries.begin(), entries.end()), {view.output[axis]},
                              {index[axis]});
      };
      if (!table.outside.empty()) inside.push_back(Below(look_up(table.outside), 1));
      if (resize.is_nearest() && !table.is_identity()) index[axis] = look_up(table.indices);
    }
    const Expr element = builder.Load(source, index);
    return Select(All(inside), element, Literal(element->type, resize.extrapolation_value));
  });
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({
    {"AveragePool", AveragePool},
    {"Col2Im", Col2Im},
    {"LpPool", LpPool},
    {"MaxPool", MaxPool},
    {"Resize Upsample", Resize},
});

}  // namespace

Exprs TapIndex(const FixedWindow& window, Expr image, Expr channel, ExprSpan position,
               ExprSpan tap) {
  Exprs index = {image, channel};
  for (int axis = 0; axis < window.rank(); ++axis) {
    index.push_back(Dot({position[axis], tap[axis]}, {window.strides[axis], window.dilations[axis]},
                        -window.pads_begin[axis]));
  }
  return index;
}

absl::Span<const OpStages> WindowOps() { return kOps; }

}  // namespace foldc
