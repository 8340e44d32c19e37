#include "compiler/ops/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>

#include "compiler/base/status.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

constexpr int64_t kMaxTableEntries = int64_t{1} << 26;

// Coordinates are floats, as in ONNX Runtime: the nearest mode shows how they round.
struct AxisScale {
  int64_t input = 0;
  int64_t output = 0;
  float scale = 1;
  float roi_start = 0;
  float roi_end = 1;
  bool fractional = false;  // `scale` times the input's size is not whole.
};

struct Method {
  std::string_view mode;
  std::string_view transform;
  std::string_view rounding;
  double cubic_coefficient;
  bool exclude_outside;
  bool antialias;
};

bool IsOld(const Operands& operands) {
  return operands.node().Is("Upsample") || operands.opset() < 11;
}

absl::Status CheckOneOf(std::string_view what, std::string_view value,
                        std::initializer_list<std::string_view> choices) {
  if (std::ranges::find(choices, value) != choices.end()) return absl::OkStatus();
  return Invalid(what, " ", Quoted(value), " is not one that ONNX defines");
}

absl::StatusOr<Method> ReadMethod(const Operands& operands) {
  const Attributes& attributes = operands.attributes();
  const bool old = IsOld(operands);
  Method method{
      .mode = attributes.String("mode", "nearest"),
      .transform =
          old ? "asymmetric" : attributes.String("coordinate_transformation_mode", "half_pixel"),
      .rounding = old ? "" : attributes.String("nearest_mode", "round_prefer_floor"),
      .cubic_coefficient = attributes.Float("cubic_coeff_a", -0.75F),
      .exclude_outside = attributes.Int("exclude_outside", 0) != 0,
      .antialias = attributes.Int("antialias", 0) != 0};
  if (method.mode == "bilinear") method.mode = "linear";
  FOLDC_RETURN_IF_ERROR(CheckOneOf("mode", method.mode, {"nearest", "linear", "cubic"}));
  FOLDC_RETURN_IF_ERROR(
      CheckOneOf("coordinate_transformation_mode", method.transform,
                 {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                  "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
  FOLDC_RETURN_IF_ERROR(
      CheckOneOf("nearest_mode", method.rounding,
                 {"", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  return method;
}

// Empty if the input is omitted or has no elements.
absl::StatusOr<std::vector<double>> ReadNumbers(const Operands& operands, int index) {
  if (!operands.has(index) || operands.dim(index, 0) == 0) return std::vector<double>();
  FOLDC_ASSIGN_OR_RETURN(const Tensor* tensor, operands.KnownTensor(index));
  if (!IsNumeric(tensor->dtype())) return Invalid("input ", index, " is not numeric");
  return ToDoubles(*tensor);
}

absl::Status ApplyScales(const std::vector<double>& factors, IntSpan axes,
                         std::vector<AxisScale>& scales) {
  for (size_t i = 0; i < axes.size(); ++i) {
    AxisScale& axis = scales[axes[i]];
    axis.scale = static_cast<float>(factors[i]);
    const float size = axis.scale * static_cast<float>(axis.input);
    if (!(axis.scale > 0) || size > 0x1p56F)
      return Invalid("scale ", factors[i], " is out of range");
    if (axis.scale != 1) axis.output = static_cast<int64_t>(size);
    axis.fractional = size != std::floor(size);
  }
  return absl::OkStatus();
}

absl::Status ApplySizes(const std::vector<double>& sizes, IntSpan axes, std::string_view policy,
                        std::vector<AxisScale>& scales) {
  FOLDC_RETURN_IF_ERROR(
      CheckOneOf("keep_aspect_ratio_policy", policy, {"stretch", "not_larger", "not_smaller"}));
  float common = 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    AxisScale& axis = scales[axes[i]];
    if (!(sizes[i] >= 0 && sizes[i] <= 0x1p56) || (axis.input == 0 && sizes[i] > 0)) {
      return Invalid("size ", axis.input, " cannot become ", sizes[i]);
    }
    axis.output = static_cast<int64_t>(sizes[i]);
    if (axis.input > 0)
      axis.scale = static_cast<float>(axis.output) / static_cast<float>(axis.input);
    if (i == 0 || (policy == "not_larger") == (axis.scale < common)) common = axis.scale;
  }
  if (policy == "stretch") return absl::OkStatus();
  for (const int64_t index : axes) {
    scales[index].scale = common;
    scales[index].output = std::llround(common * static_cast<float>(scales[index].input));
  }
  return absl::OkStatus();
}

absl::Status ApplyRoi(const Operands& operands, IntSpan axes, std::vector<AxisScale>& scales) {
  FOLDC_ASSIGN_OR_RETURN(const std::vector<double> roi, ReadNumbers(operands, 1));
  if (roi.size() != 2 * axes.size()) return Invalid("its roi needs ", 2 * axes.size(), " entries");
  for (size_t i = 0; i < axes.size(); ++i) {
    scales[axes[i]].roi_start = static_cast<float>(roi[i]);
    scales[axes[i]].roi_end = static_cast<float>(roi[axes.size() + i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<AxisScale>> ReadScales(const Operands& operands, const Method& method) {
  FOLDC_ASSIGN_OR_RETURN(const Shape input, operands.KnownShape(0));
  const Attributes& attributes = operands.attributes();
  std::vector<AxisScale> scales;
  for (const int64_t size : input) scales.push_back({.input = size, .output = size});
  FOLDC_ASSIGN_OR_RETURN(
      const Ints axes,
      NormalizeAxes(attributes.IntList("axes", AllAxes(std::ssize(input))), std::ssize(input)));
  FOLDC_ASSIGN_OR_RETURN(std::vector<double> factors,
                         ReadNumbers(operands, IsOld(operands) ? 1 : 2));
  if (const auto* stated = attributes.Find<std::vector<float>>("scales")) {
    factors.assign(stated->begin(), stated->end());
  }
  FOLDC_ASSIGN_OR_RETURN(const std::vector<double> sizes, ReadNumbers(operands, 3));
  if (factors.empty() == sizes.empty() || factors.size() + sizes.size() != axes.size()) {
    return Invalid("it needs either ", axes.size(), " scales or as many sizes");
  }
  const std::string_view policy = attributes.String("keep_aspect_ratio_policy", "stretch");
  FOLDC_RETURN_IF_ERROR(sizes.empty() ? ApplyScales(factors, axes, scales)
                                      : ApplySizes(sizes, axes, policy, scales));
  if (method.transform == "tf_crop_and_resize")
    FOLDC_RETURN_IF_ERROR(ApplyRoi(operands, axes, scales));
  return scales;
}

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

double FilterWeight(const Method& method, double distance) {
  if (method.mode == "linear") return std::max(1 - distance, 0.0);
  const double a = method.cubic_coefficient;
  if (distance <= 1) return ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1;
  return distance < 2 ? a * (((((distance - 5) * distance) + 8) * distance) - 4) : 0;
}

int32_t ClampedIndex(double position, int64_t size) {
  return static_cast<int32_t>(std::clamp(position, 0.0, static_cast<double>(size - 1)));
}

// `shrink` is below 1 where antialiasing widens the filter.
void AppendTaps(const Method& method, double x, double shrink, int64_t size, ResizeAxis& table) {
  const int before = (table.taps / 2) - 1;
  std::vector<double> weights;
  for (int tap = 0; tap < table.taps; ++tap) {
    const double position = std::floor(x) - before + tap;
    const bool excluded =
        method.exclude_outside && (position < 0 || position >= static_cast<double>(size));
    weights.push_back(excluded ? 0 : FilterWeight(method, std::fabs(position - x) * shrink));
    table.indices.push_back(ClampedIndex(position, size));
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const double weight : weights)
    table.weights.push_back(static_cast<float>(sum == 0 ? 0 : weight / sum));
}

absl::StatusOr<ResizeAxis> Tabulate(const Method& method, const AxisScale& axis) {
  ResizeAxis table;
  if (axis.scale == 1 && axis.roi_start == 0 && axis.roi_end == 1) return table;
  const bool nearest = method.mode == "nearest";
  const double shrink = method.antialias && axis.output > 0 ? std::min(axis.scale, 1.0F) : 1;
  const double taps = nearest ? 1 : 2 * std::ceil((method.mode == "linear" ? 1 : 2) / shrink);
  if (taps * static_cast<double>(axis.output) > kMaxTableEntries || axis.input > INT32_MAX) {
    return Declined("an axis of ", axis.input, " resized to ", axis.output, " is too long");
  }
  table.taps = static_cast<int>(taps);
  for (int64_t position = 0; position < axis.output; ++position) {
    const double x = SourceCoordinate(method.transform, axis, position);
    if (!std::isfinite(x)) return Invalid("its roi or scales are not finite");
    if (method.transform == "tf_crop_and_resize") {
      table.outside.push_back(x < 0 || x > static_cast<double>(axis.input - 1));
    }
    if (nearest) {
      table.indices.push_back(
          ClampedIndex(RoundCoordinate(method.rounding, x, axis.scale), axis.input));
      table.weights.push_back(1);
    } else {
      AppendTaps(method, x, shrink, axis.input, table);
    }
  }
  if (std::ranges::count(table.outside, true) == 0) table.outside.clear();
  return table;
}

}  // namespace

absl::StatusOr<ResizeView> ReadResize(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Method method, ReadMethod(operands));
  FOLDC_ASSIGN_OR_RETURN(const std::vector<AxisScale> scales, ReadScales(operands, method));
  ResizeView view{.nearest = method.mode == "nearest",
                  .extrapolation_value = operands.attributes().Float("extrapolation_value", 0)};
  for (const AxisScale& axis : scales) {
    // From opset 19 on, ONNX aligns the corners of the unrounded size; ONNX Runtime does not.
    if (axis.fractional && method.transform == "align_corners" && operands.opset() >= 19) {
      return WithRemedy(Declined("ONNX and ONNX Runtime disagree on align_corners with a scale "
                                 "that gives a fractional size"),
                        "export the resize with sizes instead of scales");
    }
    FOLDC_ASSIGN_OR_RETURN(view.axes.emplace_back(), Tabulate(method, axis));
    view.output.push_back(axis.output);
  }
  return view;
}

}  // namespace foldc
