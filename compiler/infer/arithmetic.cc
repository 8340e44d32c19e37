// Rules for operators that broadcast or compute.
#include <algorithm>
#include <array>

#include "compiler/base/limits.h"
#include "compiler/infer/onnx_bridge.h"
#include "compiler/infer/rules.h"
#include "compiler/ir/polynomial.h"
#include "compiler/ops/math.h"

namespace foldc {
namespace {

Dim IsEqual(const Dim& a, const Dim& b) { return a == b ? 1 : 1 - IsLess(a, b) - IsLess(b, a); }

// Rounds towards zero. A divisor that may be negative gives nothing known.
Dim Quotient(const Dim& a, const Dim& b) {
  if (!b.SurelyAtLeast(0) || b.Is(0)) return {};
  if (a.SurelyAtLeast(0)) {
    const std::optional<Dim> exact = a.ExactlyDividedBy(b);
    return Assuming(exact ? *exact : Dim::Quotient(a, b), 0);
  }
  if (const std::optional<Dim> exact = a.ExactlyDividedBy(b)) return *exact;
  return Dim::Quotient(Dim::Max(a, 0), b) - Dim::Quotient(Dim::Max(0 - a, 0), b);
}

Dim Remainder(const Node& node, const Dim& a, const Dim& b) {
  const bool floors = b.number() > 0 && !ReadTruncatesRemainder(node);
  if (!floors && !a.SurelyAtLeast(0)) return {};
  return Assuming(a - ((floors ? a.FloorDividedBy(b.number()) : Quotient(a, b)) * b), 0);
}

Dim Combine(const Node& node, const Dim& a, const Dim& b) {
  const std::string& op = node.op().type;
  if (op == "Add") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul") return a * b;
  if (op == "Div") return Quotient(a, b);
  if (op == "Mod") return Remainder(node, a, b);
  if (op == "Min") return Dim::Min(a, b);
  if (op == "Max") return Dim::Max(a, b);
  if (op == "Equal") return IsEqual(a, b);
  if (op == "Less") return IsLess(a, b);
  if (op == "Greater") return IsLess(b, a);
  if (op == "LessOrEqual") return 1 - IsLess(b, a);
  if (op == "GreaterOrEqual") return 1 - IsLess(a, b);
  if (op == "And") return a.Is(0) || b.Is(0) ? Dim(0) : a * b;
  if (op == "Or") return a.Is(1) || b.Is(1) ? Dim(1) : a + b - (a * b);
  return {};
}

// Forgets what `type` would wrap around. Sizes are taken to fit 32 bits, as exporters take them to.
void KeepRepresentable(Type& type) {
  if (!type.elements || type.dtype == DType::kInt64 || type.dtype == DType::kBool) return;
  for (Dim& element : *type.elements) {
    const bool fits = !element.is_number() || std::in_range<int32_t>(element.number());
    if (type.dtype != DType::kInt32 || !fits) element = Dim();
  }
}

// The elements of input `index` at each of `count` output positions; unknown ones otherwise.
Dims Spread(const Node& node, int index, int64_t count) {
  std::optional<Dims> elements = InputElements(node, index);
  if (elements && std::ssize(*elements) == count) return *std::move(elements);
  return Dims(count, elements && elements->size() == 1 ? elements->front() : Dim());
}

void ComputeElements(const Node& node, Type& output) {
  const Dim count = output.dims ? Count(*output.dims) : Dim();
  const bool is_integral = IsInteger(output.dtype) || output.dtype == DType::kBool;
  if (!is_integral || !count.is_number() || count.number() > kMaxKnownElements) return;
  Dims result = Spread(node, 0, count.number());
  if (node.Is("Where")) {
    const std::array choices = {Spread(node, 2, count.number()), Spread(node, 1, count.number())};
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] = result[i].is_number()
                      ? choices[result[i].Is(0) ? 0 : 1][i]
                      : choices[0][i] + (result[i] * (choices[1][i] - choices[0][i]));
    }
  }
  for (int index = 1; index < node.num_inputs() && !node.Is("Where"); ++index) {
    const Dims other = Spread(node, index, count.number());
    for (size_t i = 0; i < result.size(); ++i) result[i] = Combine(node, result[i], other[i]);
  }
  output.elements = std::move(result);
  KeepRepresentable(output);
}

absl::Status InferBroadcast(const Node& node, Types& outputs) {
  if (node.opset() < 7) return absl::OkStatus();
  std::optional<Dims> dims = InputType(node, 0).dims;
  for (int i = 1; i < node.num_inputs(); ++i) {
    FOLDC_ASSIGN_OR_RETURN(dims, BroadcastDims(dims, InputType(node, i).dims));
  }
  outputs[0].dims = std::move(dims);
  ComputeElements(node, outputs[0]);
  return absl::OkStatus();
}

absl::Status InferUnary(const Node& node, Types& outputs) {
  Type& output = outputs[0];
  output.dims = InputType(node, 0).dims;
  output.elements = InputElements(node, 0);
  if (!output.elements) return absl::OkStatus();
  for (Dim& element : *output.elements) {
    if (node.Is("Neg")) element = 0 - element;
    if (node.Is("Abs")) element = Dim::Max(element, 0 - element);
    if (node.Is("Not")) element = 1 - element;
    if (output.dtype == DType::kBool) element = 1 - IsEqual(element, 0);
  }
  KeepRepresentable(output);
  return absl::OkStatus();
}

absl::Status InferClip(const Node& node, Types& outputs) {
  const Operands operands(node);
  std::optional<Dims> elements = operands.elements(0);
  if (!elements) return absl::OkStatus();
  FOLDC_ASSIGN_OR_RETURN(const Dim low, operands.has(1) ? operands.Size(1) : Dim(0));
  FOLDC_ASSIGN_OR_RETURN(const Dim high, operands.has(2) ? operands.Size(2) : Dim());
  for (Dim& element : *elements) {
    if (operands.has(1) || node.Is("Relu")) element = Dim::Max(element, low);
    if (operands.has(2)) element = Dim::Min(element, high);
  }
  outputs[0].elements = std::move(elements);
  return absl::OkStatus();
}

// Where all elements become one.
absl::Status InferReduce(const Node& node, Types& outputs) {
  const Dims elements = InputElements(node, 0).value_or(Dims());
  if (elements.empty() || !outputs[0].dims || !Count(*outputs[0].dims).Is(1))
    return absl::OkStatus();
  Dim result = elements[0];
  for (const Dim& next : DimSpan(elements).subspan(1)) {
    if (node.Is("ReduceProd")) result = result * next;
    if (node.Is("ReduceSum")) result = result + next;
    if (node.Is("ReduceMin")) result = Dim::Min(result, next);
    if (node.Is("ReduceMax")) result = Dim::Max(result, next);
  }
  outputs[0].elements = Dims{result};
  KeepRepresentable(outputs[0]);
  return absl::OkStatus();
}

absl::Status InferTopK(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(const TopKView view, ReadTopK(node));
  FOLDC_ASSIGN_OR_RETURN(Dims dims, Operands(node).KnownDims(0));
  dims[view.axis] = view.k;
  for (Type& output : outputs) output.dims = dims;
  return absl::OkStatus();
}

// The library refuses bounds of shape [1], which runtimes take and ONNX's own bodies use.
absl::Status InferRange(const Node& node, Types& outputs) {
  absl::StatusOr<Types> inferred = InferWithSchema(node);
  outputs[0] =
      inferred.ok() ? inferred->front() : Type::OfTensor(InputType(node, 0).dtype, Dims(1));
  FOLDC_ASSIGN_OR_RETURN(const Dim length, ReadRangeLength(node));
  if (!length.is_unknown()) outputs[0].dims = Dims{length};
  return absl::OkStatus();
}

// An unrolled loop may put the content in an optional's place, whatever the opset.
absl::Status InferOptionalAccess(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  if (node.Is("OptionalHasElement")) {
    outputs[0] = Type::OfShape(DType::kBool, {});
  } else if (input.kind != Type::Kind::kOptional) {
    outputs[0] = input;
  } else if (input.content != nullptr) {
    outputs[0] = *input.content;
  }
  return absl::OkStatus();
}

absl::Status InferMatMulNode(const Node& node, Types& outputs) {
  return InferMatMul(InputType(node, 0), InputType(node, node.Is("QLinearMatMul") ? 3 : 1),
                     outputs[0]);
}

// The library has no rule for these, or leaves it to their function bodies.
absl::Status InferSameType(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(InputType(node, 0).dtype, InputType(node, 0).dims);
  return absl::OkStatus();
}

absl::Status InferComparison(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(DType::kBool);
  return InferBroadcast(node, outputs);
}

absl::Status InferPickBoxes(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(DType::kInt32, InputType(node, 1).dims);
  return absl::OkStatus();
}

absl::Status InferScaler(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(DType::kFloat32, InputType(node, 0).dims);
  return absl::OkStatus();
}

constexpr auto kRules = std::to_array<Rule>({
    {"Add Sub Mul Div Mod Pow Min Max Sum Mean And Or Xor Equal Less Greater Where BitShift "
     "BitwiseAnd BitwiseOr BitwiseXor",
     InferBroadcast},
    {"LessOrEqual GreaterOrEqual", InferComparison, true},
    {"Clip Relu", InferClip},
    {"Cast CastLike Neg Abs Not", InferUnary},
    {"ReduceProd ReduceSum ReduceMin ReduceMax", InferReduce},
    {"TopK", InferTopK},
    {"Range", InferRange, true},
    {"OptionalHasElement OptionalGetElement", InferOptionalAccess, true},
    {"MatMul MatMulInteger QLinearMatMul", InferMatMulNode},
    {"GroupNormalization MeanVarianceNormalization Affine ImageScaler Scale", InferSameType, true},
    {"foldc.PickBoxes", InferPickBoxes, true},
    {"ai.onnx.ml.Scaler ai.onnx.ml.Normalizer", InferScaler, true},
});

}  // namespace

absl::Span<const Rule> ArithmeticRules() { return kRules; }

absl::StatusOr<std::optional<Dims>> BroadcastDims(const std::optional<Dims>& a,
                                                  const std::optional<Dims>& b) {
  if (!a || !b) return std::nullopt;
  return BroadcastShapes(*a, *b);
}

absl::Status InferMatMul(const Type& a, const Type& b, Type& output) {
  if (!a.dims || !b.dims) return absl::OkStatus();
  FOLDC_ASSIGN_OR_RETURN(const MatMulView view, ReadMatMul(*a.dims, *b.dims));
  output.dims = view.output;
  return absl::OkStatus();
}

}  // namespace foldc
