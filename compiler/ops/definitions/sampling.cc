// Operators that read an image at positions which another tensor gives.
#include <array>

#include "compiler/ops/definitions/body.h"
#include "compiler/ops/window.h"

namespace foldc {
namespace {

struct Sampler {
  std::string_view mode = "linear";
  std::string_view padding = "zeros";
  bool align_corners = false;
};

struct Tap {
  Term index;   // Into the flattened spatial axes.
  Term weight;  // Null for one.
};

Term Times(Term x, const Dim& size) { return size.Is(1) ? x : x * x.Size(size); }

// The whole positions around `x` that are read, with their weights.
std::vector<Tap> Neighbours(Term x, std::string_view mode) {
  if (mode == "nearest") return {{.index = x.Apply("Round")}};
  const Term floor = x.Apply("Floor");
  const Term t = x - floor;
  if (mode.ends_with("linear")) return {{floor, 1 - t}, {floor + 1, t}};
  constexpr double kA = -0.75;
  const auto near = [](Term d) { return (((d * (kA + 2)) - (kA + 3)) * d * d) + 1; };
  const auto far = [](Term d) { return (((((d - 5) * d) + 8) * d) - 4) * kA; };
  return {
      {floor - 1, far(t + 1)}, {floor, near(t)}, {floor + 1, near(1 - t)}, {floor + 2, far(2 - t)}};
}

Tap Padded(Tap tap, const Sampler& sampler, const Dim& size) {
  Term index = tap.index.Clamp(-0x1p30, 0x1p30).As(DType::kInt32);
  if (sampler.padding == "reflection") {
    const Dim period = Dim::Max(2 * (sampler.align_corners ? size - 1 : size), 1);
    const Term phase = index.Apply("Mod", {index.Size(period)});
    index = phase.Apply("Min", {index.Size(sampler.align_corners ? period : period - 1) - phase});
  }
  const Term inside = index.Apply("Clip", {index.Number(0), index.Size(size - 1)});
  if (sampler.padding == "zeros") tap.weight = tap.weight * Equal(index, inside).Like(tap.index);
  return {inside, tap.weight};
}

// `image` is [n, channels, spatial...], and `positions` has a term [n, 1, count] for each spatial
// axis. The result is [n, channels, count].
Term Sample(Term image, DimSpan shape, const Terms& positions, const Dim& count,
            const Sampler& sampler) {
  std::vector<Tap> taps(1);
  for (size_t axis = 2; axis < shape.size(); ++axis) {
    std::vector<Tap> combined;
    for (const Tap& neighbour : Neighbours(positions[axis - 2], sampler.mode)) {
      const Tap own = Padded(neighbour, sampler, shape[axis]);
      const Term offset = Times(own.index, Count(shape.subspan(axis + 1)));
      for (const Tap& tap : taps) combined.push_back({tap.index + offset, tap.weight * own.weight});
    }
    taps = std::move(combined);
  }
  const Term flat = image.Reshape({shape[0], shape[1], Count(shape.subspan(2))});
  Term sum;
  for (const Tap& tap : taps) {
    const Term read = flat.Apply("GatherElements", {tap.index.Expand({shape[0], shape[1], count})},
                                 {{"axis", int64_t{2}}});
    sum = sum + (read * tap.weight);
  }
  return sum;
}

absl::Status CheckImage(const Body& body) {
  const Dims shape = body.shape_of(0);
  constexpr size_t kMaxRank = 6;
  if (shape.size() < 3) return Invalid("its input has no spatial axes");
  if (!IsFloat(body.dtype(0)) || shape.size() > kMaxRank ||
      Count(DimSpan(shape).subspan(2)).number() > INT32_MAX) {
    return Declined("foldc does not sample ", body.dtype(0), ShapeText(shape));
  }
  return absl::OkStatus();
}

DType WorkingType(const Body& body) {
  return body.dtype(0) == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
}

absl::Status GridSample(Body& body) {
  FOLDC_RETURN_IF_ERROR(CheckImage(body));
  const Dims image = body.shape_of(0);
  const Dims grid = body.shape_of(1);
  const int64_t rank = std::ssize(image) - 2;
  if (grid.size() != image.size() || !MayEqual(grid[0], image[0]) || !MayEqual(grid.back(), rank)) {
    return Invalid("grid ", ShapeText(grid), " does not fit image ", ShapeText(image));
  }
  const Sampler sampler{.mode = body.attributes().String("mode", "linear"),
                        .padding = body.attributes().String("padding_mode", "zeros"),
                        .align_corners = body.attributes().Int("align_corners", 0) != 0};
  Dims output = image;
  std::copy_n(grid.begin() + 1, rank, output.begin() + 2);
  const Dim count = Count(DimSpan(output).subspan(2));
  const Term points = body.in(1).As(WorkingType(body)).Reshape({image[0], 1, count, rank});
  Terms positions;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Term x = points.At(3, rank - 1 - axis) + 1;
    const Dim& size = image[axis + 2];
    positions.push_back(sampler.align_corners ? Times(x * 0.5, size - 1)
                                              : (Times(x, size) - 1) * 0.5);
  }
  const Term samples = Sample(body.in(0).As(WorkingType(body)), image, positions, count, sampler);
  return body.Return({samples.Reshape(output).Like(body.in(0))});
}

// Where each tap of each output position lies on `axis` without offsets: [taps, positions].
Term RegularPositions(const Body& body, const Window& window, int axis) {
  const auto along = [&](const Dims& sizes, int64_t step) {
    const Term steps =
        body.Iota(ShapeAlong(window.rank(), axis, sizes[axis])) * static_cast<double>(step);
    return steps.Expand(sizes).Reshape({Count(sizes)});
  };
  return along(DimsOf(window.kernel), window.dilations[axis]).Unsqueeze(1) +
         along(window.output, window.strides[axis]) - body.Scalar(window.pads_begin[axis]);
}

absl::Status DeformConv(Body& body) {
  FOLDC_RETURN_IF_ERROR(CheckImage(body));
  FOLDC_ASSIGN_OR_RETURN(const Window window, ReadConv(body));
  const int64_t groups = body.attributes().Int("offset_group", 1);
  const int64_t taps = Count(window.kernel);
  const Dim count = Count(window.output);
  if (groups < 1 || window.in_channels.Fixed() % groups != 0 ||
      !MayEqual(count, Count(DimSpan(body.shape_of(2)).subspan(std::min(body.rank(2), 2))))) {
    return Invalid("its offsets ", ShapeText(body.shape_of(2)), " in ", groups,
                   " group(s) do not fit");
  }
  Dims image = body.shape_of(0);
  image[0] = image[0] * groups;
  image[1] = window.in_channels.Fixed() / groups;
  const DType type = WorkingType(body);
  const Term offsets = body.in(2).As(type).Reshape({image[0], taps, window.rank(), count});
  const Dims flat = {image[0], 1, taps * count};
  Terms positions;
  for (int axis = 0; axis < window.rank(); ++axis) {
    positions.push_back(
        (offsets.At(2, axis) + RegularPositions(body, window, axis).As(type)).Reshape(flat));
  }
  Term columns = Sample(body.in(0).As(type), image, positions, taps * count, {}).Like(body.in(0));
  if (body.has(4)) columns = columns * body.in(4).Reshape(flat);
  const int64_t depth = window.in_channels.Fixed() / window.groups * taps;
  Term result = body.in(1)
                    .Reshape({window.groups, window.out_channels.Fixed() / window.groups, depth})
                    .Apply("MatMul", {columns.Reshape({window.batch, window.groups, depth, count})})
                    .Reshape(window.OutputShape());
  if (body.has(3))
    result = result + body.in(3).Reshape(ShapeAlong(window.rank() + 1, 0, window.out_channels));
  return body.Return({result});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"DeformConv", 3, DeformConv},
    {"GridSample", 2, GridSample},
});

}  // namespace

Definitions SamplingDefinitions() { return kDefinitions; }

}  // namespace foldc
