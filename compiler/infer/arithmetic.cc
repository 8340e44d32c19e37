// Rules for operators that broadcast or compute.
#include <algorithm>
#include <array>

#include "compiler/base/limits.h"
#include "compiler/infer/onnx_bridge.h"
#include "compiler/infer/rules.h"

namespace foldc {
namespace {

// 1 or 0 if a < b surely holds or fails.
Dim IsLess(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return a.number() < b.number() ? 1 : 0;
  if ((b - a).SurelyAtLeast(1)) return 1;
  return (a - b).SurelyAtLeast(0) ? Dim(0) : Dim();
}

Dim IsEqual(const Dim& a, const Dim& b) {
  if (a.SurelyEquals(b)) return 1;
  return IsLess(a, b).Is(1) || IsLess(b, a).Is(1) ? Dim(0) : Dim();
}

// Only where truncating and rounding down agree, and the divisor is surely not 0.
Dim Quotient(const Dim& a, const Dim& b) {
  if (!b.SurelyAtLeast(1)) return {};
  if (const std::optional<Dim> exact = a.ExactlyDividedBy(b)) return *exact;
  return b.is_number() && a.SurelyAtLeast(0) ? a.FloorDividedBy(b.number()) : Dim();
}

Dim Combine(std::string_view op, const Dim& a, const Dim& b) {
  if (op == "Add") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul") return a * b;
  if (op == "Div") return Quotient(a, b);
  if (op == "Mod") return a - (Quotient(a, b) * b);
  if (op == "Min") return Dim::Min(a, b);
  if (op == "Max") return Dim::Max(a, b);
  if (op == "Equal") return IsEqual(a, b);
  if (op == "Less") return IsLess(a, b);
  if (op == "Greater") return IsLess(b, a);
  if (op == "LessOrEqual") return 1 - IsLess(b, a);
  if (op == "GreaterOrEqual") return 1 - IsLess(a, b);
  if (op == "And") return a.Is(0) || b.Is(0) ? Dim(0) : a * b;
  if (op == "Or") return a.Is(1) || b.Is(1) ? Dim(1) : a + b;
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
  const Dim count = output.dims ? ProductOf(*output.dims) : Dim();
  const bool is_integral = IsInteger(output.dtype) || output.dtype == DType::kBool;
  if (!is_integral || !count.is_number() || count.number() > kMaxKnownElements) return;
  Dims result = Spread(node, 0, count.number());
  if (node.Is("Where")) {
    const std::array choices = {Spread(node, 2, count.number()), Spread(node, 1, count.number())};
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] = result[i].is_number() ? choices[result[i].Is(0) ? 0 : 1][i] : Dim();
    }
  }
  for (int index = 1; index < node.num_inputs() && !node.Is("Where"); ++index) {
    const Dims other = Spread(node, index, count.number());
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = Combine(node.op().type, result[i], other[i]);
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

absl::Status InferReduceProd(const Node& node, Types& outputs) {
  const std::optional<Dims> elements = InputElements(node, 0);
  if (elements && outputs[0].dims && ProductOf(*outputs[0].dims).Is(1)) {
    outputs[0].elements = Dims{ProductOf(*elements)};
    KeepRepresentable(outputs[0]);
  }
  return absl::OkStatus();
}

// The library refuses bounds of shape [1], which runtimes take and ONNX's own bodies use.
absl::Status InferRange(const Node& node, Types& outputs) {
  absl::StatusOr<Types> inferred = InferWithSchema(node);
  outputs[0] =
      inferred.ok() ? inferred->front() : Type::OfTensor(InputType(node, 0).dtype, Dims(1));
  std::array<Dim, 3> operands;
  for (int i = 0; i < 3; ++i) {
    const std::optional<Dims> elements = InputElements(node, i);
    if (!elements || elements->size() != 1) return absl::OkStatus();
    operands[i] = elements->front();
  }
  const auto& [start, limit, step] = operands;
  if (!step.is_number() || step.Is(0) || step.Is(INT64_MIN)) return absl::OkStatus();
  const int64_t stride = std::abs(step.number());
  const Dim distance = step.number() > 0 ? limit - start : start - limit;
  outputs[0].dims = Dims{Dim::Max((distance + (stride - 1)).FloorDividedBy(stride), 0)};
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

absl::Status InferScaler(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(DType::kFloat32, InputType(node, 0).dims);
  return absl::OkStatus();
}

constexpr auto kRules = std::to_array<Rule>({
    {"Add Sub Mul Div Mod Pow Min Max Sum Mean And Or Xor Equal Less Greater Where BitShift "
     "BitwiseAnd BitwiseOr BitwiseXor",
     InferBroadcast},
    {"LessOrEqual GreaterOrEqual", InferComparison, true},
    {"Cast CastLike Neg Abs Not", InferUnary},
    {"ReduceProd", InferReduceProd},
    {"Range", InferRange, true},
    {"OptionalHasElement OptionalGetElement", InferOptionalAccess, true},
    {"MatMul MatMulInteger QLinearMatMul", InferMatMulNode},
    {"GroupNormalization MeanVarianceNormalization Affine ImageScaler Scale", InferSameType, true},
    {"ai.onnx.ml.Scaler ai.onnx.ml.Normalizer", InferScaler, true},
});

}  // namespace

absl::Span<const Rule> ArithmeticRules() { return kRules; }

Dim ProductOf(absl::Span<const Dim> dims) {
  if (std::ranges::any_of(dims, [](const Dim& size) { return size.Is(0); })) return 0;
  Dim product = 1;
  for (const Dim& size : dims) product = product * size;
  return product;
}

absl::StatusOr<std::optional<Dims>> BroadcastDims(const std::optional<Dims>& a,
                                                  const std::optional<Dims>& b) {
  if (!a || !b) return std::nullopt;
  Dims result = a->size() < b->size() ? *b : *a;
  const Dims& shorter = a->size() < b->size() ? *a : *b;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& size = result[result.size() - shorter.size() + i];
    const std::optional<Dim> joint = Dim::Broadcast(size, shorter[i]);
    if (!joint)
      return Invalid("sizes ", size.ToString(), " and ", shorter[i].ToString(),
                     " do not broadcast");
    size = *joint;
  }
  return result;
}

absl::Status InferMatMul(const Type& a, const Type& b, Type& output) {
  if (a.rank() < 1 || b.rank() < 1) return absl::OkStatus();
  const auto batch = [](const Type& type) {
    return Dims(type.dims->begin(), type.dims->end() - std::min(type.rank(), 2));
  };
  FOLDC_ASSIGN_OR_RETURN(std::optional<Dims> joint, BroadcastDims(batch(a), batch(b)));
  Dims dims = std::move(joint).value_or(Dims());
  if (a.rank() > 1) dims.push_back(a.dim(-2));
  if (b.rank() > 1) dims.push_back(b.dim(-1));
  output.dims = std::move(dims);
  return absl::OkStatus();
}

}  // namespace foldc
