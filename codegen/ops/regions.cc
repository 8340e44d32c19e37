// Pooling over regions that a tensor gives: reductions whose length is only known at run time.
#include "compiler/ops/regions.h"

#include <array>

#include "codegen/ops/builder.h"

namespace foldc {
namespace {

// A float as an index in [0, most]; NaN is 0.
Expr Whole(Expr x, const Dim& most) { return ToIndex(Bounded(x, 0, most), 0, most); }

// The taps of one result: `sizes` of them down and across, which are indexes.
class Patch {
 public:
  explicit Patch(const std::array<Expr, 2>& sizes)
      : sizes_(sizes),
        most_(Greatest(sizes[0]) * Greatest(sizes[1])),
        tap_(Variable("r0", most_)),
        count_(sizes[1]->is_constant() ? sizes[0] * sizes[1]->number
                                       : ToIndex(Multiply(sizes[0], sizes[1]), 0, most_)) {}

  // The tap's number down or across, as an int32.
  Expr At(int axis) const {
    return Apply(axis == 0 ? Op::kDivide : Op::kRemainder, {tap_, sizes_[1]});
  }

  // The output is `finish` of `term` combined over the taps, or zero where there are none.
  absl::Status Pool(StageBuilder& builder, const Monoid& monoid, Expr term,
                    absl::FunctionRef<Expr(Expr)> finish) const {
    constexpr int64_t kMostTaps = 1 << 28;
    if (most_.number() > kMostTaps)
      return Declined("one of its bins may have ", most_.Fixed(), " samples");
    const Exprs axes = AxesOf(builder.output_shape());
    const Expr result = Placeholder("first", term->type);
    const Reduction reduction{.result = result,
                              .identity = monoid.identity,
                              .combine = monoid.combine,
                              .term = Select(Below(tap_, count_), term, monoid.identity)};
    builder.Add(
        {.work = ReduceStage{.axes = axes,
                             .inner = {tap_},
                             .reductions = {reduction},
                             .needed_terms = count_->is_constant() ? Expr() : count_},
         .stores = {{.field = builder.output(),
                     .index = axes,
                     .value = Select(Below(0, count_), finish(result), Zero(term->type))}}});
    return absl::OkStatus();
  }

 private:
  std::array<Expr, 2> sizes_;
  Dim most_;
  Expr tap_;
  Expr count_;
};

absl::Status CheckRegions(const StageBuilder& builder, int64_t numbers_each) {
  const Dims& image = builder.shape(0);
  const Dims& result = builder.output_shape();
  if (image.size() != 4 || result.size() != 4 || Count(image).Is(0) ||
      !MayEqual(builder.shape(1), Dims{result[0], numbers_each})) {
    return Invalid("its regions do not fit image ", ShapeText(image));
  }
  builder.RequireEqual(builder.shape(1), {result[0], numbers_each},
                       "its regions have a size of {} and need {}");
  builder.RequireSource(Count(image));
  return absl::OkStatus();
}

// Where RoiAlign samples one bin along one axis.
class BinSamples {
 public:
  // `index` is of the result.
  BinSamples(const StageBuilder& builder, const RoiAlignView& view, const Exprs& index, int axis)
      : real_(ComputeType(builder.dtype(0))), size_(builder.shape(0)[axis + 2]) {
    const auto corner = [&](int which) {
      const Expr scaled = Multiply(builder.In(1, {index[0], which - axis}), Number(view.scale));
      return Subtract(scaled, Number(view.half_pixel ? 0.5 : 0));
    };
    Expr extent = Subtract(corner(3), corner(1));
    if (!view.half_pixel) extent = Max(extent, Number(1));
    width_ = Divide(extent, Number(static_cast<double>(view.bins[axis])));
    origin_ = Add(corner(1), Multiply(Convert(index[axis + 2], real_), width_));
    if (view.samples > 0) {
      total_ = Number(static_cast<double>(view.samples));
      taken_ = view.samples;
      skipped_ = Number(0);
      return;
    }
    // Samples lie over half a pixel apart. Of a huge bin's, this many cover the image and more.
    total_ = Apply(Op::kMaxNumber, {Apply(Op::kCeil, {width_}), 0});
    taken_ = Whole(total_, (size_ * 2) + 8);
    const Expr before_image = Divide(Multiply(Subtract(-1, origin_), total_), width_);
    skipped_ = Bounded(Subtract(Apply(Op::kFloor, {before_image}), 1), 0, Subtract(total_, taken_));
  }

  Expr total() const { return total_; }
  Expr taken() const { return taken_; }

  // The pixel at or before a sample, and the weights of that and the next.
  struct Straddle {
    Expr pixel;
    std::array<Expr, 2> weights;
  };
  Straddle At(Expr number) const {
    const Expr x =
        Add(origin_, Divide(Multiply(Add(Add(skipped_, number), Number(0.5)), width_), total_));

    const Expr inside = And(LessOrEqual(-1, x), LessOrEqual(x, size_));
    const Expr pixel = Whole(x, size_ - 1);
    const Expr fraction = Subtract(Bounded(x, 0, size_ - 1), pixel);
    return {.pixel = pixel,
            .weights = {Select(inside, Subtract(Number(1), fraction), Number(0)),
                        Select(inside, fraction, Number(0))}};
  }

 private:
  Expr Number(double value) const { return Literal(real_, value); }

  DType real_;
  Dim size_;
  Expr origin_;
  Expr width_;
  Expr total_;  // Samples, as a float.
  Expr skipped_;
  Expr taken_;  // An index.
};

// The maximum is that of the weighted corners, as ONNX has it.
absl::Status RoiAlign(StageBuilder& builder) {
  constexpr int64_t kMostSamples = 1 << 14;
  FOLDC_RETURN_IF_ERROR(CheckRegions(builder, 4));
  const RoiAlignView view = ReadRoiAlign(builder.operands());
  if (!MayEqual(builder.shape(2), Dims{builder.output_shape()[0]}))
    return Invalid("it needs a batch index for each region");
  if (view.samples > kMostSamples) return Declined("its sampling_ratio is too large");
  const Exprs index = AxesOf(builder.output_shape());
  const BinSamples down(builder, view, index, 0);
  const BinSamples across(builder, view, index, 1);
  const Patch patch({down.taken(), across.taken()});
  const BinSamples::Straddle y = down.At(patch.At(0));
  const BinSamples::Straddle x = across.At(patch.At(1));
  const Expr batch = ToIndex(builder.In(2, {index[0]}), 0, builder.shape(0)[0] - 1);
  const DType type = builder.dtype(0);
  const Monoid monoid = view.average ? Monoid::Sum(type) : Monoid::Greatest(type);
  Expr term;
  for (int corner = 0; corner < 4; ++corner) {
    const Expr weighted =
        Multiply(Multiply(y.weights[corner / 2], x.weights[corner % 2]),
                 builder.In(0, {batch, index[1], y.pixel + (corner / 2), x.pixel + (corner % 2)}));
    term = corner == 0 ? weighted : monoid.combine(term, weighted);
  }
  return patch.Pool(builder, monoid, term, [&](Expr result) {
    return view.average ? Divide(result, Multiply(down.total(), across.total())) : result;
  });
}

absl::Status MaxRoiPool(StageBuilder& builder) {
  FOLDC_RETURN_IF_ERROR(CheckRegions(builder, 5));
  const DType real = ComputeType(builder.dtype(0));
  const Dims& image = builder.shape(0);
  const Exprs index = AxesOf(builder.output_shape());
  const Expr scale = Literal(real, ReadSpatialScale(builder.operands()));
  std::array<Expr, 2> first;
  std::array<Expr, 2> sizes;
  for (const int axis : {0, 1}) {
    const auto corner = [&](int which) {
      return Apply(Op::kRoundAway, {Multiply(builder.In(1, {index[0], which - axis}), scale)});
    };
    const Expr bins = builder.output_shape()[axis + 2];
    const Expr step = Divide(Max(Add(Subtract(corner(4), corner(2)), 1), 1), bins);
    const auto edge = [&](Op rounding, Expr bin) {
      return Whole(Add(corner(2), Apply(rounding, {Multiply(bin, step)})), image[axis + 2]);
    };
    first[axis] = edge(Op::kFloor, index[axis + 2]);
    const Expr end = edge(Op::kCeil, index[axis + 2] + 1);
    sizes[axis] = Clamp(end - first[axis], 0, image[axis + 2]);
  }
  const Patch patch(sizes);
  Exprs at = {Whole(builder.In(1, {index[0], 0}), image[0] - 1), index[1]};
  for (const int axis : {0, 1})
    at.push_back(first[axis] + ToIndex(patch.At(axis), 0, image[axis + 2] - 1));
  return patch.Pool(builder, Monoid::Greatest(real), builder.In(0, at),
                    [](Expr result) { return result; });
}

constexpr auto kOps = std::to_array<OpStages>({
    {"MaxRoiPool", MaxRoiPool},
    {"RoiAlign", RoiAlign},
});

}  // namespace

absl::Span<const OpStages> RegionOps() { return kOps; }

}  // namespace foldc
