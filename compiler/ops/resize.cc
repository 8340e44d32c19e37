#include "compiler/ops/resize.h"

#include <algorithm>
#include <cmath>

#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

bool IsOld(const Operands& operands) {
  const Node& node = operands.node();
  return node.Is("Upsample") || (node.Is("Resize") && operands.opset() < 11);
}

absl::Status CheckOneOf(std::string_view what, std::string_view value,
                        std::initializer_list<std::string_view> choices) {
  if (std::ranges::find(choices, value) != choices.end()) return absl::OkStatus();
  return Invalid(what, " ", Quoted(value), " is not one that ONNX defines");
}

absl::StatusOr<ResizeView> ReadMethod(const Operands& operands) {
  const Attributes& attributes = operands.attributes();
  const bool old = IsOld(operands);
  ResizeView view{
      .mode = attributes.String("mode", "nearest"),
      .transform =
          old ? "asymmetric" : attributes.String("coordinate_transformation_mode", "half_pixel"),
      .rounding = old ? "" : attributes.String("nearest_mode", "round_prefer_floor"),
      .aspect_policy = attributes.String("keep_aspect_ratio_policy", "stretch"),
      .cubic_coefficient = attributes.Float("cubic_coeff_a", -0.75F),
      .exclude_outside = attributes.Int("exclude_outside", 0) != 0,
      .antialias = attributes.Int("antialias", 0) != 0,
      .extrapolation_value = attributes.Float("extrapolation_value", 0)};
  if (view.mode == "bilinear") view.mode = "linear";
  FOLDC_RETURN_IF_ERROR(CheckOneOf("mode", view.mode, {"nearest", "linear", "cubic"}));
  FOLDC_RETURN_IF_ERROR(
      CheckOneOf("coordinate_transformation_mode", view.transform,
                 {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                  "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
  FOLDC_RETURN_IF_ERROR(
      CheckOneOf("nearest_mode", view.rounding,
                 {"", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  FOLDC_RETURN_IF_ERROR(CheckOneOf("keep_aspect_ratio_policy", view.aspect_policy,
                                   {"stretch", "not_larger", "not_smaller"}));
  return view;
}

bool IsGiven(const Operands& operands, int index) {
  return operands.has(index) && !operands.dim(index, 0).Is(0);
}

using Floats = std::vector<std::optional<float>>;  // Nothing for those that only a run can tell.

Floats FloatsOf(const Tensor& tensor) {
  Floats floats;
  for (const double number : ToDoubles(tensor)) floats.emplace_back(static_cast<float>(number));
  return floats;
}

// Exporters join the scales that are computed to those that are not. Empty if the count is unknown.
Floats FloatsOf(const Value& list) {
  if (list.constant() != nullptr && IsNumeric(list.dtype())) return FloatsOf(*list.constant());
  const int64_t count = list.type().dim(0).number();
  if (count < 0 || count > int64_t{2} * kMaxRank) return {};
  Floats floats;
  if (const Node* concat = list.ProducedBy("Concat")) {
    for (const Value* part : concat->inputs())
      std::ranges::copy(FloatsOf(*part), std::back_inserter(floats));
  }
  return std::ssize(floats) == count ? floats : Floats(count);
}

absl::StatusOr<Floats> ReadFloats(const Operands& operands, int index) {
  if (!operands.has(index)) return Floats();
  if (const Tensor* tensor = operands.tensor(index)) {
    if (!IsNumeric(tensor->dtype())) return Invalid("input ", index, " is not numeric");
    return FloatsOf(*tensor);
  }
  Floats floats = FloatsOf(*operands.node().input(index));
  if (floats.empty()) return operands.KnownTensor(index).status();
  return floats;
}

// Runtimes multiply in floats. That is exact for a scale of few bits, at the sizes that occur.
Dim Scaled(const Dim& size, float scale) {
  if (scale == 1) return size;
  if (size.is_number()) return static_cast<int64_t>(scale * static_cast<float>(size.number()));
  constexpr int64_t kFinest = 256;
  const float steps = scale * kFinest;
  if (steps != std::floor(steps)) return {};
  return (size * static_cast<int64_t>(steps)).FloorDividedBy(kFinest);
}

// From opset 19 on, ONNX aligns the corners of the unrounded size; ONNX Runtime does not.
absl::Status CheckCorners(const Operands& operands, const ResizeView& view) {
  if (view.transform != "align_corners" || operands.opset() < 19) return absl::OkStatus();
  return WithRemedy(Declined("ONNX and ONNX Runtime disagree on align_corners with a scale "
                             "that can give a fractional size"),
                    "export the resize with sizes instead of scales");
}

absl::Status ApplyScale(const Operands& operands, const ResizeView& view,
                        std::optional<float> scale, ResizeAxis& axis) {
  axis.scale = scale;
  axis.output = Dim();
  if (!scale) return CheckCorners(operands, view);
  const float size = *scale * static_cast<float>(std::max<int64_t>(axis.input.number(), 0));
  if (!(*scale > 0) || *scale > 0x1p40F || size > 0x1p56F) {
    return Invalid("scale ", *scale, " is out of range");
  }
  axis.output = Scaled(axis.input, *scale);
  const float whole = axis.input.is_number() ? size : *scale;
  return whole == std::floor(whole) ? absl::OkStatus() : CheckCorners(operands, view);
}

absl::Status ApplySize(const Dim& size, ResizeAxis& axis) {
  if (IsNegative(size) || size.number() > int64_t{1} << 56 ||
      (axis.input.Is(0) && size.number() > 0)) {
    return Invalid("size ", axis.input.ToString(), " cannot become ", size.number());
  }
  axis.output = size;
  if (size == axis.input) return absl::OkStatus();
  const Dim times = size.ExactlyDividedBy(axis.input).value_or(Dim());
  axis.scale.reset();
  if (AreNumbers({size, axis.input})) {
    axis.scale = static_cast<float>(size.number()) / static_cast<float>(axis.input.number());
  } else if (times.number() > 0) {
    axis.scale = static_cast<float>(times.number());
  }
  return absl::OkStatus();
}

void KeepAspect(IntSpan listed, ResizeView& view) {
  std::optional<float> common = view.axes[listed[0]].scale;
  for (const int64_t axis : listed) {
    const std::optional<float> own = view.axes[axis].scale;
    if (!own || !view.axes[axis].input.is_number()) common.reset();
    if (common && (view.aspect_policy == "not_larger") == (own < common)) common = own;
  }
  for (const int64_t index : listed) {
    ResizeAxis& axis = view.axes[index];
    axis.scale = common;
    axis.output = common ? std::llround(*common * static_cast<float>(axis.input.number())) : Dim();
  }
}

absl::Status ApplyRoi(const Operands& operands, IntSpan listed, ResizeView& view) {
  const size_t count = listed.size();
  FOLDC_ASSIGN_OR_RETURN(const Floats roi, ReadFloats(operands, 1));
  if (roi.size() != 2 * count) return Invalid("its roi needs ", 2 * count, " entries");
  for (size_t i = 0; i < count; ++i) {
    view.axes[listed[i]].is_cropped = roi[i] != 0 || roi[count + i] != 1;
  }
  return absl::OkStatus();
}

}  // namespace

Dims ResizeView::OutputShape() const {
  Dims shape;
  for (const ResizeAxis& axis : axes) shape.push_back(axis.output);
  return shape;
}

absl::StatusOr<ResizeView> ReadResize(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(ResizeView view, ReadMethod(operands));
  FOLDC_ASSIGN_OR_RETURN(const Dims input, operands.KnownDims(0));
  for (const Dim& size : input) view.axes.push_back({.input = size, .output = size});
  const Attributes& attributes = operands.attributes();
  FOLDC_ASSIGN_OR_RETURN(
      const Ints listed,
      NormalizeAxes(attributes.IntList("axes", AllAxes(std::ssize(input))), std::ssize(input)));
  Floats scales;
  if (const auto* stated = attributes.Find<std::vector<float>>("scales")) {
    scales.assign(stated->begin(), stated->end());
  } else if (const int index = IsOld(operands) ? 1 : 2; IsGiven(operands, index)) {
    view.scales_input = index;
    FOLDC_ASSIGN_OR_RETURN(scales, ReadFloats(operands, index));
  }
  FOLDC_ASSIGN_OR_RETURN(const Dims sizes, IsGiven(operands, 3) ? operands.Sizes(3) : Dims());
  const size_t lists = operands.node().op().domain.empty() ? 1 : 2;
  if (listed.empty() || scales.size() + sizes.size() != lists * listed.size() ||
      std::max(scales.size(), sizes.size()) != listed.size()) {
    return Invalid("it needs either ", listed.size(), " scales or as many sizes");
  }
  for (int i = 0; i < std::ssize(listed); ++i) {
    ResizeAxis& axis = view.axes[listed[i]];
    axis.listed = i;
    FOLDC_RETURN_IF_ERROR(scales.empty() ? ApplySize(sizes[i], axis)
                                         : ApplyScale(operands, view, scales[i], axis));
    if (!sizes.empty()) axis.output = sizes[i];
  }
  if (scales.empty() && view.aspect_policy != "stretch") KeepAspect(listed, view);
  if (view.transform == "tf_crop_and_resize")
    FOLDC_RETURN_IF_ERROR(ApplyRoi(operands, listed, view));
  return view;
}

}  // namespace foldc
