// Rules for convolutions, pools and resizing. They read the same views as the kernels do.
#include "compiler/ops/window.h"

#include <array>

#include "compiler/infer/rules.h"
#include "compiler/ops/resize.h"

namespace foldc {
namespace {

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
  output.dims = window->OutputShape();
  return absl::OkStatus();
}

absl::Status InferConv(const Node& node, Types& outputs) {
  const int weight = node.Is("QLinearConv") ? 3 : 1;
  return SetWindowDims(node,
                       node.Is("ConvTranspose") ? ReadConvTranspose(node) : ReadConv(node, weight),
                       false, outputs[0]);
}

absl::Status InferCol2Im(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(Window window, ReadCol2Im(node));
  window.output = window.input;
  outputs[0].dims = window.OutputShape();
  return absl::OkStatus();
}

absl::Status InferResize(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(InputType(node, 0).dtype);
  if (const int rank = InputType(node, 0).rank(); rank >= 0) outputs[0].dims = Dims(rank);
  FOLDC_ASSIGN_OR_RETURN(const ResizeView view, ReadResize(node));
  outputs[0].dims = view.OutputShape();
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
    {"Col2Im", InferCol2Im},
    {"Resize Upsample", InferResize},
    {"foldc.Resize", InferResize, true},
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
