// Quantised operators, ONNX Runtime's included. A quantised operand is three inputs in a row: the
// integers, their scale and their zero point.
#include <array>

#include "compiler/ops/definitions/body.h"
#include "compiler/ops/math.h"

namespace foldc {
namespace {

Term Dequantized(const Body& body, int first) {
  return body.in(first).Apply("DequantizeLinear", {body.in(first + 1), body.in(first + 2)});
}

// To the scale at input `scale` and the zero point after it; without one, to `type`.
Term Quantized(const Body& body, Term real, int scale, DType type) {
  const Attributes typed = {{"output_dtype", static_cast<int64_t>(type)}};
  return real.Apply("QuantizeLinear", {body.in(scale), body.in(scale + 1)},
                    body.has(scale + 1) ? Attributes() : typed);
}

// A scale or zero point of one element, or of one for each position of an operand's `axis`.
Term Parameter(const Body& body, int index, int rank, int axis) {
  const Dim count = Count(body.shape_of(index));
  if (!body.has(index) || (count != 1 && body.rank(index) > 1)) return body.in(index);
  return body.in(index).Reshape(
      count == 1 || axis < 0 || axis >= rank ? Dims() : ShapeAlong(rank, axis, count));
}

Term Centred(const Body& body, int index, int zero_point, int axis) {
  const Term offset = Parameter(body, zero_point, body.rank(index), axis);
  return body.in(index).As(DType::kInt32) - (offset ? offset.As(DType::kInt32) : offset);
}

absl::Status ConvInteger(Body& body) {
  return body.Return(
      {Centred(body, 0, 2, -1).Apply("Conv", {Centred(body, 1, 3, 0)}, body.attributes())});
}

absl::Status MatMulInteger(Body& body) {
  return body.Return({Centred(body, 0, 2, body.rank(0) - 2)
                          .Apply("MatMul", {Centred(body, 1, 3, body.rank(1) - 1)})});
}

// In ONNX Runtime's order of operations, which decides how near-ties round.
Term Requantized(const Body& body, Term sums, Term a_scale, Term b_scale, int scale) {
  const auto real = [](Term x) { return x.As(DType::kFloat32); };
  const Term steps = real(sums) * (real(a_scale) * real(b_scale) / real(body.in(scale)));
  return steps.Apply("QuantizeLinear", {steps.Number(1), body.in(scale + 1)});
}

absl::Status QLinearConv(Body& body) {
  const int rank = body.rank(0);
  const Term sums =
      body.in(0).Apply("ConvInteger", {body.in(3), body.in(2), body.in(5)}, body.attributes()) +
      Parameter(body, 8, rank, 1);
  return body.Return(
      {Requantized(body, sums, Parameter(body, 1, rank, -1), Parameter(body, 4, rank, 1), 6)});
}

absl::Status QLinearMatMul(Body& body) {
  if (IsFloat(body.dtype(0)) || IsFloat(body.dtype(3)))
    return Declined("foldc multiplies only integers in it");
  const Term sums = body.in(0).Apply("MatMulInteger", {body.in(3), body.in(2), body.in(5)});
  return body.Return(
      {Requantized(body, sums, Parameter(body, 1, 2, 0), Parameter(body, 4, 1, 0), 6)});
}

absl::Status QGemm(Body& body) {
  const auto operand = [&](int index, std::string_view flag) {
    return body.attributes().Int(flag, 0) != 0 ? body.in(index).Transpose({1, 0}) : body.in(index);
  };
  const Term sums =
      operand(0, "transA").Apply("MatMulInteger", {operand(3, "transB"), body.in(2), body.in(5)}) +
      body.in(6);
  const Term scale = body.in(1) * body.attributes().Float("alpha", 1);
  if (body.has(7)) return body.Return({Requantized(body, sums, scale, body.in(4), 7)});
  return body.Return({sums.As(DType::kFloat32) * (scale * body.in(4))});
}

// Unlike ONNX's body, this gives a tensor of zeros the scale 1, as runtimes do.
absl::Status DynamicQuantizeLinear(Body& body) {
  const Term x = body.in(0);
  const Term zero = x.Number(0);
  const Ints axes = AllAxes(body.rank(0));
  const Term low = x.Reduce("ReduceMin", axes, false).Apply("Min", {zero});
  const Term high = x.Reduce("ReduceMax", axes, false).Apply("Max", {zero});
  const Term scale = Equal(low, high).Where(x.Number(1), (high - low) / x.Number(255));
  const Term zero_point = ((zero - low) / scale).Clamp(0, 255).Apply("Round").As(DType::kUint8);
  return body.Return({x.Apply("QuantizeLinear", {scale, zero_point}), scale, zero_point});
}

std::string_view RealOperator(const Body& body) {
  return std::string_view(body.node().op().type).substr(std::string_view("QLinear").size());
}

absl::Status QLinearBinary(Body& body) {
  const Term real = Dequantized(body, 0).Apply(RealOperator(body), {Dequantized(body, 3)});
  return body.Return({Quantized(body, real, 6, body.dtype(0))});
}

absl::Status QLinearUnary(Body& body) {
  const Term real = Dequantized(body, 0).Apply(RealOperator(body), {}, body.attributes());
  return body.Return({Quantized(body, real, 3, body.dtype(0))});
}

absl::Status QLinearPool(Body& body) {
  if (body.rank(0) < 3) return Invalid("its input has no spatial axes");
  Attributes attributes = body.attributes();
  Ints to_first = AllAxes(body.rank(0));
  Ints to_last = to_first;
  if (attributes.Int("channels_last", 0) != 0) {
    std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());
    std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
  }
  attributes.Erase("channels_last");
  const Term real =
      Dequantized(body, 0).Transpose(to_first).Apply(RealOperator(body), {}, attributes);
  return body.Return({Quantized(body, real.Transpose(to_last), 3, body.dtype(0))});
}

absl::Status QLinearSoftmax(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const Ints axes, ReadSoftmax(body));
  const Dims shape = body.shape_of(0);
  const DimSpan sizes = shape;
  const Dims rows = {Count(sizes.first(axes[0])), Count(sizes.subspan(axes[0], axes.size())),
                     Count(sizes.subspan(axes.back() + 1))};
  const Term real = Dequantized(body, 0).Reshape(rows).Apply("Softmax", {}, {{"axis", int64_t{1}}});
  return body.Return({Quantized(body, real.Reshape(shape), 3, body.dtype(0))});
}

// The operand at `first` in the quantisation at input `scale`; as it is, if they agree.
Term Converted(const Body& body, int first, int scale) {
  const auto agree = [&](int offset) {
    const Tensor* from = body.tensor(first + 1 + offset);
    const Tensor* to = body.tensor(scale + offset);
    return from != nullptr && to != nullptr && from->dtype() == to->dtype() &&
           from->bytes().view() == to->bytes().view();
  };
  if (agree(0) && agree(1)) return body.in(first);
  return Quantized(body, Dequantized(body, first), scale, body.dtype(first));
}

absl::Status QLinearConcat(Body& body) {
  Terms parts;
  for (int first = 2; first < body.node().num_inputs(); first += 3) {
    if (!body.has(first) || !body.has(first + 1))
      return Invalid("input ", first, " or its scale is missing");
    parts.push_back(Converted(body, first, 0));
  }
  return body.Return({Concat(parts, body.attributes().Int("axis", 0))});
}

absl::Status QLinearWhere(Body& body) {
  return body.Return({body.in(0).Where(Converted(body, 1, 7), Converted(body, 4, 7))});
}

absl::Status AsStandard(Body& body) {
  return body.Return(
      {body.in(0).Apply(body.node().op().type, {body.in(1), body.in(2)}, body.attributes())});
}

// Zero points may be omitted between the inputs that are needed.
template <absl::Status (*kDefine)(Body&), int... kNeeded>
absl::Status Needing(Body& body) {
  for (const int index : {kNeeded...}) FOLDC_RETURN_IF_ERROR(body.KnownDims(index).status());
  return kDefine(body);
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"ConvInteger", 2, ConvInteger},
    {"DynamicQuantizeLinear", 1, DynamicQuantizeLinear},
    {"MatMulInteger", 2, MatMulInteger},
    {"QLinearConv", 8, QLinearConv},
    {"QLinearMatMul", 8, QLinearMatMul},
    {"com.microsoft.DequantizeLinear", 2, AsStandard},
    {"com.microsoft.QGemm", 6, QGemm},
    {"com.microsoft.QLinearAdd", 2, Needing<QLinearBinary, 3, 4, 6>},
    {"com.microsoft.QLinearAveragePool", 2, Needing<QLinearPool, 3>},
    {"com.microsoft.QLinearConcat", 5, QLinearConcat},
    {"com.microsoft.QLinearGlobalAveragePool", 5, QLinearPool},
    {"com.microsoft.QLinearLeakyRelu", 2, Needing<QLinearUnary, 3>},
    {"com.microsoft.QLinearMul", 2, Needing<QLinearBinary, 3, 4, 6>},
    {"com.microsoft.QLinearSigmoid", 2, Needing<QLinearUnary, 3>},
    {"com.microsoft.QLinearSoftmax", 2, Needing<QLinearSoftmax, 3>},
    {"com.microsoft.QLinearWhere", 9, QLinearWhere},
    {"com.microsoft.QuantizeLinear", 2, AsStandard},
});

}  // namespace

Definitions QuantizedDefinitions() { return kDefinitions; }

}  // namespace foldc
