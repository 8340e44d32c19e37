#include <cmath>

#include "codegen/ir/codes.h"
#include "codegen/ops/builder.h"
#include "compiler/ops/math.h"
#include "compiler/ops/quantization.h"

namespace foldc {
namespace {

// OpenCL C for an operator: $0 and $1 are its inputs; an activation's attributes follow its input.
struct Formula {
  std::string_view op;
  std::string_view floats;
  std::string_view integers;  // Empty if the same.
};

constexpr auto kFormulas = std::to_array<Formula>({
    {"Abs", "fabs($0)", "abs($0)"},
    {"Acos", "acos($0)"},
    {"Acosh", "acosh($0)"},
    {"Add", "$0 + $1"},
    {"Affine", "$1 * $0 + $2"},
    {"And", "$0 && $1"},
    {"Asin", "asin($0)"},
    {"Asinh", "asinh($0)"},
    {"Atan", "atan($0)"},
    {"Atanh", "atanh($0)"},
    {"BitwiseAnd", "$0 & $1"},
    {"BitwiseNot", "~$0"},
    {"BitwiseOr", "$0 | $1"},
    {"BitwiseXor", "$0 ^ $1"},
    {"Ceil", "ceil($0)"},
    {"Celu", "$0 > 0 ? $0 : $1 * expm1($0 / $1)"},
    {"Cos", "cos($0)"},
    {"Cosh", "cosh($0)"},
    {"Elu", "$0 < 0 ? $1 * expm1($0) : $0"},
    {"Equal", "$0 == $1"},
    {"Erf", "erf($0)", "erf((float)$0)"},
    {"Exp", "exp($0)"},
    {"Floor", "floor($0)"},
    {"Greater", "$0 > $1"},
    {"GreaterOrEqual", "$0 >= $1"},
    {"HardSigmoid", "UNIT_CLAMP($1 * $0 + $2)"},
    {"HardSwish", "$0 * UNIT_CLAMP($1 * $0 + $2)"},
    {"LeakyRelu", "$0 < 0 ? $1 * $0 : $0"},
    {"Less", "$0 < $1"},
    {"LessOrEqual", "$0 <= $1"},
    {"Log", "log($0)"},
    {"Mish", "$0 * tanh(SOFTPLUS($0))"},
    {"Mul", "$0 * $1"},
    {"Neg", "-$0"},
    {"Not", "!$0"},
    {"Or", "$0 || $1"},
    {"PRelu", "$0 < 0 ? $1 * $0 : $0"},
    {"Reciprocal", "1 / $0"},
    {"Relu", "$0 < 0 ? 0 : $0"},
    {"Round", "rint($0)"},
    {"Selu", "$2 * ($0 > 0 ? $0 : $1 * expm1($0))"},
    {"Shrink", "$0 < -$1 ? $0 + $2 : $0 > $1 ? $0 - $2 : 0"},
    {"Sigmoid", "1 / (1 + exp(-$0))"},
    {"Sign", "$0 > 0 ? 1 : $0 < 0 ? -1 : $0"},
    {"Sin", "sin($0)"},
    {"Sinh", "sinh($0)"},
    {"Softplus", "SOFTPLUS($0)"},
    {"Softsign", "$0 / (1 + fabs($0))"},
    {"Sqrt", "sqrt($0)"},
    {"Sub", "$0 - $1"},
    {"Swish", "$0 / (1 + exp(-$1 * $0))"},
    {"Tan", "tan($0)"},
    {"Tanh", "tanh($0)"},
    {"ThresholdedRelu", "$0 > $1 ? $0 : 0"},
    {"Xor", "$0 != $1"},
});

// Maps the inputs, broadcast to the output's shape, through `combine`.
absl::Status Pointwise(StageBuilder& builder, absl::FunctionRef<Expr(Exprs)> combine) {
  builder.Map(builder.output(), [&](const Exprs& index) {
    Exprs inputs;
    for (int i = 0; i < builder.node().num_inputs(); ++i) {
      inputs.push_back(builder.has(i) ? builder.Broadcast(i, index) : Expr());
    }
    return combine(std::move(inputs));
  });
  return absl::OkStatus();
}

absl::Status ByFormula(StageBuilder& builder) {
  const Formula& formula = *std::ranges::find(kFormulas, builder.node().op().type, &Formula::op);
  const DType type = builder.dtype(0);
  const std::string pattern(IsFloat(type) || formula.integers.empty() ? formula.floats
                                                                      : formula.integers);
  return Pointwise(builder, [&](Exprs inputs) {
    if (inputs.size() == 1 && pattern.find("$1") != std::string::npos) {
      const Activation activation = ReadActivation(builder.operands());
      for (const float attribute : {activation.alpha, activation.beta}) {
        inputs.push_back(Literal(IsFloat(type) ? type : DType::kFloat32, attribute));
      }
    }
    return Call(builder.output_dtype(), pattern, std::move(inputs));
  });
}

absl::Status Div(StageBuilder& builder) {
  return Pointwise(builder, [](const Exprs& in) { return Divide(in[0], in[1]); });
}

absl::Status Mod(StageBuilder& builder) {
  const DType type = builder.dtype(0);
  std::string pattern = "$1 == 0 ? 0 : $0 % $1";
  if (IsFloat(type)) pattern = "fmod($0, $1)";
  if (IsSignedInteger(type)) pattern = "$1 == 0 || $1 == -1 ? 0 : $0 % $1";
  return Pointwise(builder, [&](const Exprs& in) {
    const Expr remainder = Call(type, pattern, in);
    if (builder.attributes().Int("fmod", 0) != 0 || IsUnsignedInteger(type)) return remainder;
    return Call(type, "$0 != 0 && ($0 < 0) != ($1 < 0) ? $0 + $1 : $0", {remainder, in[1]});
  });
}

absl::Status Pow(StageBuilder& builder) {
  const DType type = ComputeType(builder.dtype(0));
  const absl::StatusOr<double> exponent = builder.operands().KnownNumber(1);
  return Pointwise(builder, [&](const Exprs& in) {
    if (exponent.ok() && *exponent == 2) return Multiply(in[0], in[0]);
    if (exponent.ok() && *exponent == 3) return Multiply(Multiply(in[0], in[0]), in[0]);
    if (IsInteger(type) && IsInteger(in[1]->type)) return Call(type, "integer_power($0, $1)", in);
    const DType real = IsFloat(type) ? type : DType::kFloat64;
    return Convert(Call(real, "pow($0, $1)", {Convert(in[0], real), Convert(in[1], real)}), type);
  });
}

absl::Status Variadic(StageBuilder& builder) {
  const Node& node = builder.node();
  const auto combine = node.Is("Max") ? Max : node.Is("Min") ? Min : Add;
  // In groups, so that a kernel's arguments stay few.
  constexpr int kGroup = 16;
  FieldId partial = -1;
  for (int first = 0; first < node.num_inputs(); first += kGroup) {
    const int end = std::min(first + kGroup, node.num_inputs());
    const bool last = end == node.num_inputs();
    const FieldId target =
        last ? builder.output() : builder.Temporary(builder.output_dtype(), builder.output_shape());
    builder.Map(target, [&](const Exprs& index) {
      Expr result = builder.Broadcast(first, index);
      if (partial >= 0) result = combine(builder.Load(partial, index), result);
      for (int i = first + 1; i < end; ++i) result = combine(result, builder.Broadcast(i, index));
      return last && node.Is("Mean") ? Divide(result, Literal(result->type, end)) : result;
    });
    partial = target;
  }
  return absl::OkStatus();
}

absl::Status Clip(StageBuilder& builder) {
  const absl::StatusOr<ClipView> attributes = ReadClip(builder.operands());
  if (builder.node().opset() < 11) FOLDC_RETURN_IF_ERROR(attributes.status());
  return Pointwise(builder, [&](Exprs in) {
    in.resize(3);
    if (builder.node().opset() < 11) {
      in[1] = Literal(in[0]->type, attributes->low);
      in[2] = Literal(in[0]->type, attributes->high);
    }
    const Expr raised = in[1].is_null() ? in[0] : Max(in[0], in[1]);
    return in[2].is_null() ? raised : Min(raised, in[2]);
  });
}

absl::Status Gelu(StageBuilder& builder) {
  const bool by_tanh = ReadActivation(builder.operands()).tanh_approximation;
  return Pointwise(builder, [&](const Exprs& in) {
    const auto number = [&](double value) { return Literal(in[0]->type, value); };
    if (by_tanh) {  // (1 + tanh(u)) / 2 is the sigmoid of 2u.
      return Call(in[0]->type, "$0 / (1 + exp($1 * ($0 + $2 * $0 * $0 * $0)))",
                  {in[0], number(-2 * std::sqrt(2 / M_PI)), number(0.044715)});
    }
    return Call(in[0]->type, "$0 * $1 * (1 + erf($0 * $2))",
                {in[0], number(0.5), number(M_SQRT1_2)});
  });
}

absl::Status Classify(StageBuilder& builder) {
  const Attributes& attributes = builder.attributes();
  const std::string pattern =
      builder.node().Is("IsNaN")
          ? "$0 != $0"
          : absl::StrCat("isinf($0) && ($0 > 0 ? ", attributes.Int("detect_positive", 1), " : ",
                         attributes.Int("detect_negative", 1), ")");
  return Pointwise(builder, [&](const Exprs& in) {
    return Call(DType::kBool, pattern, {IsCoded(in[0]->type) ? Decode(in[0]) : in[0]});
  });
}

absl::Status BitShift(StageBuilder& builder) {
  const std::string pattern =
      absl::StrCat("$1 >= ", BitsOf(builder.dtype(0)), " ? 0 : $0 ",
                   builder.attributes().String("direction", "") == "LEFT" ? "<<" : ">>", " $1");
  return Pointwise(builder, [&](const Exprs& in) { return Call(in[0]->type, pattern, in); });
}

absl::Status Cast(StageBuilder& builder) {
  if (!IsNumeric(builder.dtype(0)) || !IsNumeric(builder.output_dtype()))
    return Declined("kernels do not cast ", builder.dtype(0), " to ", builder.output_dtype());
  builder.Map(builder.output(), [&](const Exprs& index) {
    return Convert(builder.In(0, index), builder.output_dtype(),
                   ReadCastOptions(builder.operands()));
  });
  return absl::OkStatus();
}

absl::Status BitCast(StageBuilder& builder) {
  const DType from = builder.dtype(0);
  const DType to = builder.output_dtype();
  if (ComputeType(from) != from || ComputeType(to) != to)
    return Declined("kernels do not keep the bits of halves");
  const std::string pattern = absl::StrCat("as_", ClType(to), "((", ClType(from), ")$0)");
  return Pointwise(builder, [&](const Exprs& in) { return Call(to, pattern, in); });
}

absl::Status Where(StageBuilder& builder) {
  return Pointwise(builder, [](const Exprs& in) { return Select(in[0], in[1], in[2]); });
}

}  // namespace

absl::Span<const OpStages> ElementwiseOps() {
  static const auto* const table = [] {
    auto* entries = new std::vector<OpStages>{
        {"BitCast", BitCast, true},
        {"BitShift", BitShift},
        {"Cast CastLike", Cast, true},
        {"Clip", Clip},
        {"Div", Div},
        {"Gelu", Gelu},
        {"IsInf IsNaN", Classify, true},
        {"Max Mean Min Sum", Variadic},
        {"Mod", Mod},
        {"Pow", Pow},
        {"Where", Where, true},
    };
    for (const Formula& formula : kFormulas) entries->push_back({formula.op, ByFormula});
    return entries;
  }();
  return *table;
}

}  // namespace foldc
