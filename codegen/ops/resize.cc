#include "compiler/ops/resize.h"

#include <array>
#include <cmath>

#include "codegen/ops/builder.h"

namespace foldc {
namespace {

// Beyond this an axis computes its taps, and does not read them from a table.
constexpr int64_t kMaxTabulated = 1 << 14;
constexpr int64_t kMaxTapsAtOnce = 16;

// Where the positions of one axis come from, and with what weights.
class AxisSampler {
 public:
  static absl::StatusOr<AxisSampler> Of(StageBuilder& builder, const ResizeView& view, int axis) {
    AxisSampler sampler(builder, view, axis);
    const ResizeAxis& own = view.axes[axis];
    if (own.output.number() <= kMaxTabulated) {
      absl::StatusOr<ResizeTable> table = Tabulate(builder.operands(), view, axis);
      if (!table.ok() && !IsDeclined(table.status())) return table.status();
      if (table.ok()) sampler.table_ = *std::move(table);
    }
    if (!own.scale && view.aspect_policy != "stretch" && view.scales_input < 0)
      return Declined("it keeps an aspect ratio that only a run can tell");
    builder.RequireSource(own.input);
    return sampler;
  }

  bool is_identity() const { return axis_->is_identity(); }

  Dim taps() const {
    if (table_) return table_->taps;
    const int64_t reach = view_->mode == "linear" ? 1 : 2;
    if (!view_->antialias) return 2 * reach;
    if (axis_->scale)
      return 2 * static_cast<int64_t>(
                     std::ceil(static_cast<float>(reach) / std::min(*axis_->scale, 1.0F)));
    return (Dim::Quotient(axis_->input, axis_->output) + 1) * (2 * reach);
  }

  Expr IsInside(Expr position) const {
    if (table_) return table_->outside.empty() ? 1 : Below(LookUp(table_->outside, position), 1);
    if (!axis_->is_cropped) return 1;
    const Expr x = Coordinate(position);
    return ToIndex(And(LessOrEqual(0, x), LessOrEqual(x, axis_->input - 1)), 0, 1);
  }

  Expr Nearest(Expr position) const {
    if (table_) return LookUp(table_->indices, position);
    if (const int64_t repeats = Repeats(); repeats > 0) return position / repeats;
    const Expr x = Coordinate(position);
    const Expr down = Apply(Op::kFloor, {x});
    const Expr up = Apply(Op::kCeil, {x});
    const std::string_view rounding = view_->rounding;
    if (rounding.empty()) return Place(Select(Less(Scale(), 1), up, down));
    if (rounding == "floor" || rounding == "ceil") return Place(rounding == "floor" ? down : up);
    const Op is_nearer = rounding == "round_prefer_floor" ? Op::kLessOrEqual : Op::kLess;
    return Place(Select(Apply(is_nearer, {Subtract(x, down), Real(0.5)}), down, up));
  }

  struct Tap {
    Expr place;
    Expr weight;
  };
  // Computed weights may not add up to 1: see needs_normalising.
  Tap At(Expr position, Expr tap) {
    if (table_) {
      if (indices_ < 0) {
        const Shape shape = {axis_->output.Fixed(), table_->taps};
        indices_ = builder_->Constant(Tensor::Of<int32_t>(shape, table_->indices));
        weights_ = builder_->Constant(Tensor::Of<float>(shape, table_->weights));
      }
      return {ToIndex(builder_->Load(indices_, {position, tap}), 0, axis_->input - 1),
              builder_->Load(weights_, {position, tap})};
    }
    const Expr x = Coordinate(position);
    const Expr place = Add(Apply(Op::kFloor, {x}), tap - taps().FloorDividedBy(2) + 1);
    Expr distance = Apply(Op::kAbs, {Subtract(place, x)});
    if (view_->antialias) distance = Multiply(distance, Min(Scale(), 1));
    Expr weight = Filter(distance);
    if (view_->exclude_outside)
      weight = Select(And(LessOrEqual(0, place), Less(place, axis_->input)), weight, 0);
    return {Place(place), weight};
  }
  bool needs_normalising() const { return !table_ && (view_->antialias || view_->exclude_outside); }

 private:
  AxisSampler(StageBuilder& builder, const ResizeView& view, int axis)
      : builder_(&builder), view_(&view), axis_(&view.axes[axis]) {}

  static Expr Real(double number) { return Literal(DType::kFloat32, number); }
  static Expr RealOf(Expr value) { return Convert(value, DType::kFloat32); }
  // A GPU's own division may be off, and rounding would then pick another element.
  static Expr Quotient(Expr a, Expr b) { return Apply(Op::kDivideExactly, {RealOf(a), b}); }

  template <typename Entries>
  Expr LookUp(const Entries& entries, Expr position) const {
    return builder_->Lookup(Ints(entries.begin(), entries.end()), {axis_->output.Fixed()},
                            {position});
  }

  Expr Place(Expr x) const { return ToIndex(Bounded(x, 0, Real(0x1p30)), 0, axis_->input - 1); }

  Expr Scale() const {
    if (axis_->scale) return Real(*axis_->scale);
    return view_->scales_input >= 0 ? RealOf(builder_->In(view_->scales_input, {axis_->listed}))
                                    : Quotient(axis_->output, axis_->input);
  }

  // n, if each element is simply repeated n times; else 0.
  int64_t Repeats() const {
    const float scale = axis_->scale.value_or(0);
    const bool is_centred =
        view_->transform == "half_pixel" || view_->transform == "pytorch_half_pixel";
    const bool repeats = is_centred ? view_->rounding.starts_with("round")
                                    : view_->transform == "asymmetric" &&
                                          (view_->rounding.empty() || view_->rounding == "floor");
    return repeats && scale == std::floor(scale) ? static_cast<int64_t>(scale) : 0;
  }

  // In floats, and in the order of the table's arithmetic.
  Expr Coordinate(Expr position) const {
    const std::string_view transform = view_->transform;
    const Expr x = RealOf(position);
    const Expr last = RealOf(axis_->input - 1);
    const Expr is_single = Below(axis_->output, 2);
    if (transform == "asymmetric") return Quotient(x, Scale());
    if (transform == "align_corners")
      return Select(is_single, 0, Quotient(Multiply(x, last), axis_->output - 1));
    if (transform == "tf_crop_and_resize") {
      const auto edge = [&](int64_t end) {
        return axis_->is_cropped
                   ? RealOf(builder_->In(
                         1, {(builder_->shape(1)[0].FloorDividedBy(2) * end) + axis_->listed}))
                   : Real(static_cast<double>(end));
      };
      return Select(is_single, Multiply(Multiply(Real(0.5), Add(edge(0), edge(1))), last),
                    Add(Multiply(edge(0), last),
                        Quotient(Multiply(Multiply(x, Subtract(edge(1), edge(0))), last),
                                 axis_->output - 1)));
    }
    Expr centre = Quotient(Add(x, Real(0.5)), Scale());
    if (transform == "tf_half_pixel_for_nn") return centre;
    if (transform == "half_pixel_symmetric") {
      const Expr input = RealOf(axis_->input);
      centre = Add(Multiply(Multiply(input, Real(0.5)),
                            Subtract(1, Quotient(axis_->output, Multiply(Scale(), input)))),
                   centre);
    }
    return Select(transform == "pytorch_half_pixel" ? is_single : 0, 0,
                  Subtract(centre, Real(0.5)));
  }

  Expr Filter(Expr distance) const {
    if (view_->mode == "linear") return Max(Subtract(1, distance), 0);
    const double a = view_->cubic_coefficient;
    const auto cubic = [&](std::array<double, 4> factors) {
      Expr sum = Real(factors[0]);
      for (size_t i = 1; i < factors.size(); ++i)
        sum = MultiplyAdd(sum, distance, Real(factors[i]));
      return sum;
    };
    return Select(LessOrEqual(distance, 1), cubic({a + 2, -a - 3, 0, 1}),
                  Select(Less(distance, 2), cubic({a, -5 * a, 8 * a, -4 * a}), 0));
  }

  StageBuilder* builder_;
  const ResizeView* view_;
  const ResizeAxis* axis_;
  std::optional<ResizeTable> table_;
  FieldId indices_ = -1;
  FieldId weights_ = -1;
};

// Interpolates `source` along `axes` at once.
void Interpolate(StageBuilder& builder, std::vector<AxisSampler>& samplers, IntSpan axes,
                 FieldId source, FieldId target) {
  Dims taps;
  std::vector<std::pair<int64_t, FieldId>> totals;
  for (const int64_t axis : axes) {
    AxisSampler& sampler = samplers[axis];
    taps.push_back(sampler.taps());
    if (!sampler.needs_normalising()) continue;
    totals.emplace_back(axis, builder.Temporary(DType::kFloat32, {builder.output_shape()[axis]}));
    const auto weight = [&](const Exprs& at, const Exprs& tap) {
      return sampler.At(at[0], tap[0]).weight;
    };
    builder.Reduce(totals.back().second, {taps.back()}, Monoid::Sum(DType::kFloat32), weight,
                   AsItIs);
  }
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    Exprs at = index;
    Expr weight;
    for (size_t i = 0; i < axes.size(); ++i) {
      const auto [place, factor] = samplers[axes[i]].At(index[axes[i]], tap[i]);
      at[axes[i]] = place;
      weight = i == 0 ? factor : Multiply(weight, factor);
    }
    return Multiply(builder.Load(source, at), weight);
  };
  builder.Reduce(target, taps, Monoid::Sum(ComputeType(builder.dtype(0))), term,
                 [&](const Exprs& index, Expr sum) {
                   for (const auto& [axis, field] : totals) {
                     const Expr total = builder.Load(field, {index[axis]});
                     sum = Select(Equal(total, 0), 0, Divide(sum, total));
                   }
                   return sum;
                 });
}

// Returns a field of the output's shape, with every axis that has several taps interpolated.
FieldId InterpolateAll(StageBuilder& builder, std::vector<AxisSampler>& samplers) {
  FieldId current = builder.input(0);
  Dims shape = builder.shape(0);
  Ints pending;
  int64_t taps = 1;
  const auto flush = [&] {
    const FieldId next = builder.Temporary(ComputeType(builder.dtype(0)), shape);
    Interpolate(builder, samplers, pending, current, next);
    current = next;
    pending.clear();
    taps = 1;
  };
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (samplers[axis].is_identity()) continue;
    const int64_t own = Typical(samplers[axis].taps());
    if (!pending.empty() && taps * own > kMaxTapsAtOnce) flush();
    pending.push_back(axis);
    taps *= own;
    shape[axis] = builder.output_shape()[axis];
  }
  if (!pending.empty()) flush();
  return current;
}

absl::Status Resize(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const ResizeView view, ReadResize(builder.operands()));
  if (!view.is_nearest() && !IsFloat(builder.dtype(0))) return Declined("it interpolates integers");
  std::vector<AxisSampler> samplers;
  for (int axis = 0; axis < std::ssize(view.axes); ++axis) {
    FOLDC_ASSIGN_OR_RETURN(AxisSampler sampler, AxisSampler::Of(builder, view, axis));
    samplers.push_back(std::move(sampler));
  }
  const FieldId source = view.is_nearest() ? builder.input(0) : InterpolateAll(builder, samplers);
  builder.Map(builder.output(), [&](Exprs index) {
    Exprs inside;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      if (samplers[axis].is_identity()) continue;
      inside.push_back(samplers[axis].IsInside(index[axis]));
      if (view.is_nearest()) index[axis] = samplers[axis].Nearest(index[axis]);
    }
    const Expr element = builder.Load(source, index);
    return Select(All(inside), element, LiteralLike(element, view.extrapolation_value));
  });
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({{"Resize Upsample foldc.Resize", Resize}});

}  // namespace

absl::Span<const OpStages> ResizeOps() { return kOps; }

}  // namespace foldc
