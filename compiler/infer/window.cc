// Rules for convolutions, pools and resizing. They read the same views as the kernels do.
#include "compiler/ops/window.h"

#include <array>
#include <cmath>

#include "compiler/infer/rules.h"

namespace foldc {
namespace {

Dim SpatialSize(const Node& node, const Window& window, int axis) {
  if (window.output[axis] >= 0) return window.output[axis];
  if (window.ceil_mode) return {};
  const Dim size = InputType(node, 0).dim(axis + 2);
  const int64_t pads = window.pads_begin[axis] + window.pads_end[axis];
  if (node.Is("ConvTranspose"))
    return ((size - 1) * window.strides[axis]) + (window.Extent(axis) - pads);
  return (size + (pads - window.Extent(axis))).FloorDividedBy(window.strides[axis]) + 1;
}

absl::Status SetWindowDims(const Node& node, const absl::StatusOr<Window>& window, bool is_pool,
                           Type& output) {
  const Type& input = InputType(node, 0);
  if (!window.ok()) {
    // The library's sizes for a window that does not fit are no runtime's.
    if (input.rank() >= 2) {
      const Dim channels = is_pool ? input.dim(1) : output.dim(1);
      output.dims = Dims{input.dim(0), channels};
      output.dims->resize(input.rank());
    }
    return window.status();
  }
  Dims dims = {input.dim(0), is_pool ? input.dim(1) : Dim(window->out_channels)};
  for (int axis = 0; axis < window->rank(); ++axis)
    dims.push_back(SpatialSize(node, *window, axis));
  output.dims = std::move(dims);
  return absl::OkStatus();
}

absl::Status InferConv(const Node& node, Types& outputs) {
  const int weight = node.Is("QLinearConv") ? 3 : 1;
  return SetWindowDims(node,
                       node.Is("ConvTranspose") ? ReadConvTranspose(node) : ReadConv(node, weight),
                       false, outputs[0]);
}

absl::Status InferResize(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  if (!input.dims || node.attributes().Has("axes") ||
      node.attributes().String("keep_aspect_ratio_policy", "stretch") != "stretch" ||
      node.attributes().String("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
    return absl::OkStatus();
  }
  if (std::optional<Dims> sizes = InputElements(node, 3);
      sizes && sizes->size() == input.dims->size()) {
    outputs[0].dims = std::move(sizes);
    return absl::OkStatus();
  }
  std::vector<float> scales;
  const Value* given = node.input(node.Is("Resize") && node.opset() >= 11 ? 2 : 1);
  if (const auto* listed = node.attributes().Find<std::vector<float>>("scales")) scales = *listed;
  if (given != nullptr && given->constant() != nullptr && given->dtype() == DType::kFloat32) {
    for (int64_t i = 0; i < given->constant()->count(); ++i)
      scales.push_back(given->constant()->at<float>(i));
  }
  Dims& dims = outputs[0].dims.emplace(input.rank());
  constexpr float kLargestExact = 1 << 24;
  for (size_t axis = 0; scales.size() == dims.size() && axis < dims.size(); ++axis) {
    const Dim& size = (*input.dims)[axis];
    const float scale = scales[axis];
    if (!(scale > 0 && scale < kLargestExact))
      return Invalid("its scale ", scale, " is out of range");
    if (scale == std::floor(scale)) {
      dims[axis] = size * static_cast<int64_t>(scale);
    } else if (size.is_number() && size.number() <= INT32_MAX) {
      dims[axis] = static_cast<int64_t>(static_cast<float>(size.number()) * scale);
    }
  }
  return absl::OkStatus();
}

// The library has the wrong default for `onesided`, and its checker would dispute the right size.
absl::Status InferStft(const Node& node, Types& outputs) {
  if (!node.attributes().Has("onesided") && outputs[0].rank() == 4) (*outputs[0].dims)[2] = Dim();
  return absl::OkStatus();
}

constexpr auto kRules = std::to_array<Rule>({
    {"Conv ConvInteger QLinearConv ConvTranspose", InferConv},
    {"MaxPool AveragePool LpPool", InferPool, true},
    {"Resize Upsample", InferResize},
    {"STFT", InferStft},
});

}  // namespace

absl::Span<const Rule> WindowRules() { return kRules; }

absl::Status InferPool(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(InputType(node, 0).dtype);
  absl::Status status = SetWindowDims(node, ReadPool(node), true, outputs[0]);
  if (outputs.size() > 1) outputs[1] = Type::OfTensor(DType::kInt64, outputs[0].dims);
  return status;
}

}  // namespace foldc
