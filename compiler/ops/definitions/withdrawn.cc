// Experimental operators that ONNX has withdrawn, but old converters wrote.
#include <array>

#include "compiler/ops/definitions/body.h"

namespace foldc {
namespace {

absl::Status Affine(Body& body) {
  const Attributes& attributes = body.attributes();
  return body.Return({(body.in(0) * attributes.Float("alpha", 1)) + attributes.Float("beta", 0)});
}

absl::Status ScaledTanh(Body& body) {
  const Attributes& attributes = body.attributes();
  return body.Return(
      {(body.in(0) * attributes.Float("beta", 1)).Apply("Tanh") * attributes.Float("alpha", 1)});
}

absl::Status ParametricSoftplus(Body& body) {
  const Attributes& attributes = body.attributes();
  return body.Return({(body.in(0) * attributes.Float("beta", 1)).Apply("Softplus") *
                      attributes.Float("alpha", 1)});
}

absl::Status ImageScaler(Body& body) {
  const Term scaled = body.in(0) * body.attributes().Float("scale", 1);
  const auto* bias = body.attributes().Find<std::vector<float>>("bias");
  if (bias == nullptr) return body.Return({scaled});
  if (body.rank(0) != 4 || !MayEqual(body.dim(0, 1), std::ssize(*bias))) {
    return Invalid("its ", bias->size(), " biases do not fit shape ", ShapeText(body.shape_of(0)));
  }
  return body.Return(
      {scaled + body.Constant(Tensor::Of<float>({std::ssize(*bias), 1, 1}, *bias)).Like(scaled)});
}

absl::Status Crop(Body& body) {
  const Dims shape = body.shape_of(0);
  const Ints border = body.attributes().IntList("border");  // Left, top, right, bottom.
  const Ints scale = body.attributes().IntList("scale");    // Height, width.
  if (shape.size() != 4 || border.size() != 4 || (!scale.empty() && scale.size() != 2)) {
    return Invalid("it needs an image, four borders and, if any, two sizes");
  }
  Term result = body.in(0);
  for (const int axis : {2, 3}) {
    const int64_t start = border[3 - axis];
    const int64_t end_border = border[5 - axis];
    const auto misfit = [&] { return Invalid("its crop does not fit shape ", ShapeText(shape)); };
    if (start < 0 || IsNegative(shape[axis] - start) || end_border < 0) return misfit();
    const Dim size = scale.empty() ? shape[axis] - start - end_border : scale[axis - 2];
    if (IsNegative(size) || IsNegative(shape[axis] - start - size)) return misfit();
    result = result.Slice(axis, start, size);
  }
  return body.Return({result});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"Affine", 1, Affine},
    {"Crop", 1, Crop},
    {"ImageScaler", 1, ImageScaler},
    {"ParametricSoftplus", 1, ParametricSoftplus},
    {"ScaledTanh", 1, ScaledTanh},
});

}  // namespace

Definitions WithdrawnDefinitions() { return kDefinitions; }

}  // namespace foldc
