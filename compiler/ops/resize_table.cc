#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/base/status.h"
#include "compiler/ops/resize.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

constexpr int64_t kMaxTableEntries = int64_t{1} << 26;

struct AxisScale {
  int64_t input = 0;
  int64_t output = 0;
  float scale = 1;
  float roi_start = 0;
  float roi_end = 1;
};

float SourceCoordinate(std::string_view transform, const AxisScale& axis, int64_t position) {
  const auto x = static_cast<float>(position);
  const auto input = static_cast<float>(axis.input);
  const auto output = static_cast<float>(axis.output);
  if (transform == "asymmetric") return x / axis.scale;
  if (transform == "align_corners") return axis.output == 1 ? 0 : x * (input - 1) / (output - 1);
  if (transform == "tf_half_pixel_for_nn") return (x + 0.5F) / axis.scale;
  if (transform == "tf_crop_and_resize") {
    if (axis.output == 1) return 0.5F * (axis.roi_start + axis.roi_end) * (input - 1);
    return (axis.roi_start * (input - 1)) +
           (x * (axis.roi_end - axis.roi_start) * (input - 1) / (output - 1));
  }
  if (transform == "pytorch_half_pixel" && axis.output == 1) return 0;
  const float offset =
      transform == "half_pixel_symmetric" ? input / 2 * (1 - (output / (axis.scale * input))) : 0;
  return offset + ((x + 0.5F) / axis.scale) - 0.5F;
}

double RoundCoordinate(std::string_view rounding, double x, float scale) {
  if (rounding == "round_prefer_floor") return std::ceil(x - 0.5);
  if (rounding == "round_prefer_ceil") return std::floor(x + 0.5);
  const bool up = rounding.empty() ? scale < 1 : rounding == "ceil";
  return up ? std::ceil(x) : std::floor(x);
}

double FilterWeight(const ResizeView& view, double distance) {
  if (view.mode == "linear") return std::max(1 - distance, 0.0);
  const double a = view.cubic_coefficient;
  if (distance <= 1) return ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1;
  return distance < 2 ? a * (((((distance - 5) * distance) + 8) * distance) - 4) : 0;
}

int32_t ClampedIndex(double position, int64_t size) {
  return static_cast<int32_t>(std::clamp(position, 0.0, static_cast<double>(size - 1)));
}

// `shrink` is below 1 where antialiasing widens the filter.
void AppendTaps(const ResizeView& view, double x, double shrink, int64_t size, ResizeTable& table) {
  const int before = (table.taps / 2) - 1;
  std::vector<double> weights;
  for (int tap = 0; tap < table.taps; ++tap) {
    const double position = std::floor(x) - before + tap;
    const bool excluded =
        view.exclude_outside && (position < 0 || position >= static_cast<double>(size));
    weights.push_back(excluded ? 0 : FilterWeight(view, std::fabs(position - x) * shrink));
    table.indices.push_back(ClampedIndex(position, size));
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const double weight : weights)
    table.weights.push_back(static_cast<float>(sum == 0 ? 0 : weight / sum));
}

absl::StatusOr<ResizeTable> TableOf(const ResizeView& view, const AxisScale& axis) {
  ResizeTable table;
  if (axis.scale == 1 && axis.roi_start == 0 && axis.roi_end == 1) return table;
  const bool nearest = view.is_nearest();
  const double shrink = view.antialias && axis.output > 0 ? std::min(axis.scale, 1.0F) : 1;
  const double taps = nearest ? 1 : 2 * std::ceil((view.mode == "linear" ? 1 : 2) / shrink);
  if (taps * static_cast<double>(axis.output) > kMaxTableEntries || axis.input > INT32_MAX) {
    return Declined("an axis of ", axis.input, " resized to ", axis.output, " is too long");
  }
  table.taps = static_cast<int>(taps);
  for (int64_t position = 0; position < axis.output; ++position) {
    const double x = SourceCoordinate(view.transform, axis, position);
    if (!std::isfinite(x)) return Invalid("its roi or scales are not finite");
    if (view.transform == "tf_crop_and_resize") {
      table.outside.push_back(x < 0 || x > static_cast<double>(axis.input - 1));
    }
    if (nearest) {
      table.indices.push_back(
          ClampedIndex(RoundCoordinate(view.rounding, x, axis.scale), axis.input));
      table.weights.push_back(1);
    } else {
      AppendTaps(view, x, shrink, axis.input, table);
    }
  }
  if (std::ranges::count(table.outside, true) == 0) table.outside.clear();
  return table;
}

}  // namespace

absl::StatusOr<ResizeTable> Tabulate(const Operands& operands, const ResizeView& view, int axis) {
  const ResizeAxis& resized = view.axes[axis];
  if (resized.is_identity()) return ResizeTable();
  if (!AreNumbers({resized.input, resized.output}) || !resized.scale) {
    return Declined("its sizes are not known ahead of time");
  }
  AxisScale known{resized.input.number(), resized.output.number(), *resized.scale};
  if (resized.is_cropped) {
    FOLDC_ASSIGN_OR_RETURN(const Tensor* roi, operands.KnownTensor(1));
    known.roi_start = static_cast<float>(ElementAsDouble(*roi, resized.listed));
    known.roi_end = static_cast<float>(ElementAsDouble(*roi, (roi->count() / 2) + resized.listed));
  }
  return TableOf(view, known);
}

}  // namespace foldc
