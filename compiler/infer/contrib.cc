// Rules for ONNX Runtime's own operators, and for those that ONNX has withdrawn.
#include <array>

#include "compiler/infer/rules.h"
#include "compiler/ops/movement.h"

namespace foldc {
namespace {

absl::Status InferLikeInput(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(InputType(node, 0).dtype, InputType(node, 0).dims);
  return absl::OkStatus();
}

// Each operand is followed by its scale and zero point.
absl::Status InferQuantizedBinary(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(InputType(node, 0).dtype);
  FOLDC_ASSIGN_OR_RETURN(outputs[0].dims,
                         BroadcastDims(InputType(node, 0).dims, InputType(node, 3).dims));
  return absl::OkStatus();
}

absl::Status InferQuantizedConcat(const Node& node, Types& outputs) {
  Ints parts;
  for (int i = 2; i < node.num_inputs(); i += 3) {
    if (node.input(i) == nullptr) return Invalid("it lacks input ", i);
    parts.push_back(i);
  }
  outputs[0] = Type::OfTensor(InputType(node, 1).dtype);
  FOLDC_ASSIGN_OR_RETURN(const ConcatView view,
                         ReadConcatOf(node, parts, node.attributes().Int("axis", 0)));
  outputs[0].dims = view.output;
  return absl::OkStatus();
}

absl::Status InferQuantizedGlobalPool(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  outputs[0] = Type::OfTensor(input.dtype, input.dims);
  const int channels = node.attributes().Int("channels_last", 0) != 0 ? input.rank() - 1 : 1;
  for (int axis = 1; axis < input.rank(); ++axis) {
    if (axis != channels) (*outputs[0].dims)[axis] = 1;
  }
  return absl::OkStatus();
}

absl::Status InferQuantizedPool(const Node& node, Types& outputs) {
  if (node.attributes().Int("channels_last", 0) != 0) return Declined("its channels come last");
  return InferPool(node, outputs);
}

absl::Status InferQuantizedGemm(const Node& node, Types& outputs) {
  const Dim rows = InputType(node, 0).dim(node.attributes().Int("transA", 0) != 0 ? 1 : 0);
  const Dim columns = InputType(node, 3).dim(node.attributes().Int("transB", 0) != 0 ? 0 : 1);
  outputs[0] = Type::OfTensor(node.input(8) == nullptr ? DType::kFloat32 : node.input(8)->dtype(),
                              Dims{rows, columns});
  return absl::OkStatus();
}

// The type of the result is that of the zero point, or of the scale.
absl::Status InferQuantize(const Node& node, Types& outputs) {
  const Value* model = node.input(node.op().type == "QuantizeLinear" ? 2 : 1);
  outputs[0] =
      Type::OfTensor(model == nullptr ? DType::kUint8 : model->dtype(), InputType(node, 0).dims);
  return absl::OkStatus();
}

absl::Status InferFloatProduct(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(InputType(node, 2).dtype);
  return InferMatMul(InputType(node, 0), InputType(node, 1), outputs[0]);
}

absl::Status InferBlockQuantizedProduct(const Node& node, Types& outputs) {
  FOLDC_RETURN_IF_ERROR(InferLikeInput(node, outputs));
  if (outputs[0].rank() > 0) outputs[0].dims->back() = node.attributes().Int("N", -1);
  return absl::OkStatus();
}

// `border` is left, top, right, bottom; `scale`, if given, is the result's height and width.
absl::Status InferCrop(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  const Ints border = node.attributes().IntList("border");
  const Ints scale = node.attributes().IntList("scale");
  if (border.size() != 4 || (!scale.empty() && scale.size() != 2) ||
      (input.dims && input.rank() != 4)) {
    return Invalid("it needs an input of rank 4, four borders, and no scale or two");
  }
  const Dim height = scale.empty() ? input.dim(2) - border[1] - border[3] : Dim(scale[0]);
  const Dim width = scale.empty() ? input.dim(3) - border[0] - border[2] : Dim(scale[1]);
  outputs[0] = Type::OfTensor(input.dtype, Dims{input.dim(0), input.dim(1), height, width});
  return absl::OkStatus();
}

constexpr auto kRules = std::to_array<Rule>({
    {"com.microsoft.QLinearSigmoid com.microsoft.QLinearLeakyRelu com.microsoft.QLinearSoftmax "
     "com.microsoft.Gelu com.microsoft.FastGelu com.microsoft.BiasGelu com.microsoft.QuickGelu "
     "com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization "
     "com.microsoft.RotaryEmbedding",
     InferLikeInput, true},
    {"com.microsoft.QLinearAdd com.microsoft.QLinearMul", InferQuantizedBinary, true},
    {"com.microsoft.QLinearConcat", InferQuantizedConcat, true},
    {"com.microsoft.QLinearGlobalAveragePool", InferQuantizedGlobalPool, true},
    {"com.microsoft.QLinearAveragePool", InferQuantizedPool, true},
    {"com.microsoft.QGemm", InferQuantizedGemm, true},
    {"com.microsoft.QuantizeLinear com.microsoft.DequantizeLinear", InferQuantize, true},
    {"com.microsoft.DynamicQuantizeMatMul com.microsoft.MatMulIntegerToFloat", InferFloatProduct,
     true},
    {"com.microsoft.MatMulNBits", InferBlockQuantizedProduct, true},
    {"Crop", InferCrop, true},
});

}  // namespace

absl::Span<const Rule> ContribRules() { return kRules; }

}  // namespace foldc
