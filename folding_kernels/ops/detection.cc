// Operators on boxes.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "compiler/ops/regions.h"
#include "folding_kernels/registry.h"

namespace foldc {
namespace {

// Floats, as in other runtimes: an overlap is often exactly at the threshold.
struct Box {
  float Area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  std::array<float, 2> low;
  std::array<float, 2> high;
};

Box ReadBox(const Tensor& boxes, int64_t index, bool centred) {
  std::array<float, 4> numbers{};
  ReadElements<float>(boxes, index * 4, numbers);
  Box box{};
  for (const int axis : {0, 1}) {
    const float a = numbers[axis];
    const float b = numbers[axis + 2];
    box.low[axis] = centred ? a - (b / 2) : std::min(a, b);
    box.high[axis] = centred ? a + (b / 2) : std::max(a, b);
  }
  return box;
}

float Overlap(const Box& a, const Box& b) {
  float shared = 1;
  for (const int axis : {0, 1}) {
    shared *=
        std::max(std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]), 0.0F);
  }
  return shared > 0 ? shared / (a.Area() + b.Area() - shared) : 0;
}

absl::Status NonMaxSuppression(Call& call) {
  const int64_t count = call.extent(1, 2);
  if (call.rank(1) != 3 || call.input(0).shape() != Shape{call.extent(1, 0), count, 4}) {
    return Invalid("boxes ", ShapeText(call.input(0).shape()), " do not fit scores ",
                   ShapeText(call.input(1).shape()));
  }
  FOLDC_ASSIGN_OR_RETURN(const int64_t most, call.has(2) ? call.KnownInt(2) : 0);
  FOLDC_ASSIGN_OR_RETURN(const double max_overlap, call.has(3) ? call.KnownNumber(3) : 0);
  FOLDC_ASSIGN_OR_RETURN(const double min_score, call.has(4)
                                                     ? call.KnownNumber(4)
                                                     : -std::numeric_limits<double>::infinity());
  FOLDC_RETURN_IF_ERROR(call.Spend(static_cast<double>(call.input(1).count()) *
                                   static_cast<double>(std::clamp<int64_t>(most, 0, count))));
  const bool centred = ReadBoxesAreCentred(call);
  const std::vector<double> scores = ToDoubles(call.input(1));
  const int64_t classes = call.extent(1, 1);
  std::vector<int64_t> selected;
  std::vector<int64_t> picks(scores.size(), -1);
  for (int64_t list = 0; list * count < std::ssize(scores); ++list) {
    const auto score = [&](int64_t box) { return scores[(list * count) + box]; };
    std::vector<int64_t> order;
    std::ranges::copy_if(AllAxes(count), std::back_inserter(order),
                         [&](int64_t box) { return score(box) > min_score; });
    std::ranges::stable_sort(order, std::greater{}, score);
    std::vector<Box> kept;
    for (size_t i = 0; i < order.size() && std::ssize(kept) < most; ++i) {
      const Box box = ReadBox(call.input(0), (list / classes * count) + order[i], centred);
      if (std::ranges::any_of(kept,
                              [&](const Box& other) { return Overlap(box, other) > max_overlap; }))
        continue;
      picks[(list * count) + kept.size()] = order[i];
      kept.push_back(box);
      selected.insert(selected.end(), {list / classes, list % classes, order[i]});
    }
  }
  if (!call.node().Is("NonMaxSuppression"))
    return call.ReturnOr(call.TensorOf(DType::kInt32, call.input(1).shape(), picks));
  return call.ReturnOr(call.TensorOf(DType::kInt64, {std::ssize(selected) / 3, 3}, selected));
}

// Two neighbouring positions and their weights; no weight for a point that is outside.
struct Straddle {
  std::array<int64_t, 2> positions = {};
  std::array<double, 2> weights = {};
};

// The points that RoiAlign reads on one axis of one region, bin after bin.
absl::StatusOr<std::vector<Straddle>> SamplePoints(const RoiAlignView& view, double low,
                                                   double high, int64_t bins, int64_t size) {
  const double start = (low * view.scale) - (view.half_pixel ? 0.5 : 0);
  const double length = (high - low) * view.scale;
  const double extent = view.half_pixel ? length : std::max(length, 1.0);
  const auto ratio = static_cast<double>(view.samples);
  const double count =
      static_cast<double>(bins) *
      (ratio > 0 ? ratio : std::max(std::ceil(extent / static_cast<double>(bins)), 0.0));
  if (!(count <= 0x1p20) || !std::isfinite(start + extent))
    return Declined("a region is too large");
  std::vector<Straddle> points(static_cast<size_t>(count));
  for (size_t i = 0; i < points.size(); ++i) {
    const double x = start + ((static_cast<double>(i) + 0.5) * extent / count);
    if (x < -1 || x > static_cast<double>(size)) continue;
    const double inside = std::clamp(x, 0.0, static_cast<double>(size - 1));
    const auto first = static_cast<int64_t>(inside);
    const double fraction = inside - static_cast<double>(first);
    points[i] = {.positions = {first, std::min(first + 1, size - 1)},
                 .weights = {1 - fraction, fraction}};
  }
  return points;
}

// The maximum is that of the weighted corners, as ONNX has it.
double PoolBin(const double* plane, int64_t width, std::span<const Straddle> rows,
               std::span<const Straddle> columns, bool average) {
  if (rows.empty() || columns.empty()) return 0;
  double result = average ? 0 : -std::numeric_limits<double>::infinity();
  for (const Straddle& y : rows) {
    for (const Straddle& x : columns) {
      for (int corner = 0; corner < 4; ++corner) {
        const double term = y.weights[corner / 2] * x.weights[corner % 2] *
                            plane[(y.positions[corner / 2] * width) + x.positions[corner % 2]];
        result = average ? result + term : std::max(result, term);
      }
    }
  }
  return average ? result / static_cast<double>(rows.size() * columns.size()) : result;
}

absl::Status RoiAlign(Call& call) {
  const Shape& image = call.input(0).shape();
  FOLDC_ASSIGN_OR_RETURN(const Ints batches, call.KnownInts(2));
  const RoiAlignView view = ReadRoiAlign(call);
  const auto [height, width] = view.bins;
  if (image.size() != 4 || Count(image) == 0 ||
      call.input(1).shape() != Shape{std::ssize(batches), 4} || height < 1 || width < 1) {
    return Invalid("its regions do not fit image ", ShapeText(image));
  }
  const Shape shape = {std::ssize(batches), image[1], height, width};
  FOLDC_RETURN_IF_ERROR(call.CheckSize(call.dtype(0), shape));
  const std::vector<double> pixels = ToDoubles(call.input(0));
  const std::vector<double> corners = ToDoubles(call.input(1));
  std::vector<double> results;
  for (size_t i = 0; i < batches.size(); ++i) {
    if (batches[i] < 0 || batches[i] >= image[0])
      return Invalid("batch index ", batches[i], " is out of range");
    FOLDC_ASSIGN_OR_RETURN(const auto rows, SamplePoints(view, corners[(4 * i) + 1],
                                                         corners[(4 * i) + 3], height, image[2]));
    FOLDC_ASSIGN_OR_RETURN(const auto columns, SamplePoints(view, corners[4 * i],
                                                            corners[(4 * i) + 2], width, image[3]));
    FOLDC_RETURN_IF_ERROR(call.Spend(static_cast<double>(rows.size() * columns.size()) *
                                     static_cast<double>(image[1])));
    const auto bin = [](std::span<const Straddle> points, int64_t bins, int64_t index) {
      return points.subspan(points.size() / bins * (index % bins), points.size() / bins);
    };
    for (int64_t at = 0; at < image[1] * height * width; ++at) {
      const int64_t plane = (batches[i] * image[1]) + (at / (height * width));
      results.push_back(PoolBin(&pixels[plane * image[2] * image[3]], image[3],
                                bin(rows, height, at / width), bin(columns, width, at),
                                view.average));
    }
  }
  return call.ReturnOr(call.TensorOf(call.dtype(0), shape, results));
}

// The positions [first, end) of one of MaxRoiPool's bins on one axis.
std::array<int64_t, 2> BinRange(float low, float high, int64_t bin, int64_t bins, int64_t size) {
  const float start = std::round(low);
  const float step = std::max(std::round(high) - start + 1, 1.0F) / static_cast<float>(bins);
  const auto clamp = [&](float x) {
    return static_cast<int64_t>(
        std::min<double>(std::max(0.0F, start + x), static_cast<double>(size)));
  };
  return {clamp(std::floor(static_cast<float>(bin) * step)),
          clamp(std::ceil(static_cast<float>(bin + 1) * step))};
}

absl::Status MaxRoiPool(Call& call) {
  const Shape& image = call.input(0).shape();
  const Ints bins = call.attributes().IntList("pooled_shape");
  if (image.size() != 4 || call.rank(1) != 2 || call.extent(1, 1) != 5 || bins.size() != 2) {
    return Invalid("its regions do not fit image ", ShapeText(image));
  }
  const Shape shape = {call.extent(1, 0), image[1], bins[0], bins[1]};
  FOLDC_RETURN_IF_ERROR(call.CheckSize(call.dtype(0), shape));
  FOLDC_RETURN_IF_ERROR(
      call.Spend(static_cast<double>(shape[0]) * static_cast<double>(Count(image))));
  const float scale = ReadSpatialScale(call);
  const std::vector<double> pixels = ToDoubles(call.input(0));
  std::vector<double> results(Count(shape));
  for (int64_t at = 0; at < std::ssize(results); ++at) {
    const int64_t plane = at / (bins[0] * bins[1]);
    std::array<float, 5> region{};
    ReadElements<float>(call.input(1), plane / image[1] * 5, region);
    const int64_t batch = ElementAsInt(call.input(1), plane / image[1] * 5);
    if (batch < 0 || batch >= image[0]) return Invalid("batch index ", batch, " is out of range");
    const auto [top, bottom] =
        BinRange(region[2] * scale, region[4] * scale, at / bins[1] % bins[0], bins[0], image[2]);
    const auto [left, right] =
        BinRange(region[1] * scale, region[3] * scale, at % bins[1], bins[1], image[3]);
    for (int64_t y = top; y < bottom && left < right; ++y) {
      const double* row =
          &pixels[((((batch * image[1]) + (plane % image[1])) * image[2]) + y) * image[3]];
      const double largest = *std::max_element(row + left, row + right);
      results[at] = y == top ? largest : std::max(results[at], largest);
    }
  }
  return call.ReturnOr(call.TensorOf(call.dtype(0), shape, results));
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"MaxRoiPool", 2, MaxRoiPool},
    {"NonMaxSuppression", 2, NonMaxSuppression},
    {"foldc.PickBoxes", 2, NonMaxSuppression, Role::kUnknown},
    {"RoiAlign", 3, RoiAlign},
});

}  // namespace

Kernels DetectionKernels() { return kKernels; }

}  // namespace foldc
