#include <cmath>

#include "codegen/ir/codes.h"
#include "codegen/ops/builder.h"
#include "compiler/ops/math.h"
#include "compiler/ops/quantization.h"
#include "compiler/ops/settings.h"

namespace foldc {
namespace {

// The operators that are one operation.
constexpr auto kOperations = std::to_array<std::pair<std::string_view, Op>>({
    {"Abs", Op::kAbs},
    {"Acos", Op::kAcos},
    {"Acosh", Op::kAcosh},
    {"Add", Op::kAdd},
    {"And", Op::kAnd},
    {"Asin", Op::kAsin},
    {"Asinh", Op::kAsinh},
    {"Atan", Op::kAtan},
    {"Atanh", Op::kAtanh},
    {"BitwiseAnd", Op::kBitAnd},
    {"BitwiseNot", Op::kBitNot},
    {"BitwiseOr", Op::kBitOr},
    {"BitwiseXor", Op::kBitXor},
    {"Ceil", Op::kCeil},
    {"Cos", Op::kCos},
    {"Cosh", Op::kCosh},
    {"Equal", Op::kEqual},
    {"Exp", Op::kExp},
    {"Floor", Op::kFloor},
    {"Less", Op::kLess},
    {"LessOrEqual", Op::kLessOrEqual},
    {"Log", Op::kLog},
    {"Mul", Op::kMultiply},
    {"Neg", Op::kNegate},
    {"Not", Op::kNot},
    {"Or", Op::kOr},
    {"Round", Op::kRound},
    {"Sin", Op::kSin},
    {"Sinh", Op::kSinh},
    {"Sqrt", Op::kSqrt},
    {"Sub", Op::kSubtract},
    {"Tan", Op::kTan},
    {"Tanh", Op::kTanh},
    {"Xor", Op::kNotEqual},
});

Expr Exp(Expr x) { return Apply(Op::kExp, {x}); }
Expr Expm1(Expr x) { return Apply(Op::kExpm1, {x}); }
Expr Negated(Expr x) { return Apply(Op::kNegate, {x}); }
Expr Relu(Expr x) { return Select(Less(x, 0), 0, x); }
Expr Leaky(Expr x, Expr slope) { return Select(Less(x, 0), Multiply(slope, x), x); }
Expr Softplus(Expr x) {
  return Add(Relu(x), Apply(Op::kLog1p, {Exp(Negated(Apply(Op::kAbs, {x})))}));
}
// x times the sigmoid of -minus_u.
Expr Gated(Expr x, Expr minus_u) {
  if (minus_u->type == DType::kFloat32) return Apply(Op::kGated, {x, minus_u});
  return Divide(x, Add(1, Exp(minus_u)));
}
Expr HardSigmoid(Expr x, Expr alpha, Expr beta) {
  const Expr y = MultiplyAdd(alpha, x, beta);
  return Select(Less(y, 0), 0, Select(Less(1, y), 1, y));
}

// The others. `a` and `b` are a second input, or else an activation's attributes.
struct Composite {
  std::string_view op;
  Expr (*of)(Expr x, Expr a, Expr b);
  bool is_real = false;  // An integer goes through float.
};

// clang-format off
constexpr auto kComposites = std::to_array<Composite>({
    {"Celu", [](Expr x, Expr a, Expr) { return Select(Less(0, x), x, Multiply(a, Expm1(Divide(x, a)))); }},
    {"Elu", [](Expr x, Expr a, Expr) { return Select(Less(x, 0), Multiply(a, Expm1(x)), x); }},
    {"Erf", [](Expr x, Expr, Expr) { return Apply(Op::kErf, {x}); }, true},
    {"Greater", [](Expr x, Expr a, Expr) { return Less(a, x); }},
    {"GreaterOrEqual", [](Expr x, Expr a, Expr) { return LessOrEqual(a, x); }},
    {"HardSigmoid", HardSigmoid},
    {"HardSwish", [](Expr x, Expr, Expr) {
       return Multiply(x, HardSigmoid(x, LiteralLike(x, 1.0F / 6), LiteralLike(x, 0.5))); }},
    {"LeakyRelu", [](Expr x, Expr a, Expr) { return Leaky(x, a); }},
    {"Mish", [](Expr x, Expr, Expr) { return Multiply(x, Apply(Op::kTanh, {Softplus(x)})); }},
    {"PRelu", [](Expr x, Expr a, Expr) { return Leaky(x, a); }},
    {"Relu", [](Expr x, Expr, Expr) { return Relu(x); }},
    {"Selu", [](Expr x, Expr a, Expr b) { return Multiply(b, Select(Less(0, x), x, Multiply(a, Expm1(x)))); }},
    {"Shrink", [](Expr x, Expr a, Expr b) {
       return Select(Less(x, Negated(b)), Add(x, a), Select(Less(b, x), Subtract(x, a), 0)); }, true},
    {"Sigmoid", [](Expr x, Expr, Expr) { return Gated(1, Negated(x)); }},
    {"Sign", [](Expr x, Expr, Expr) { return Select(Less(0, x), 1, Select(Less(x, 0), -1, x)); }},
    {"Softplus", [](Expr x, Expr, Expr) { return Softplus(x); }},
    {"Softsign", [](Expr x, Expr, Expr) { return Divide(x, Add(1, Apply(Op::kAbs, {x}))); }},
    {"Swish", [](Expr x, Expr a, Expr) { return Gated(x, Multiply(Negated(a), x)); }},
    {"ThresholdedRelu", [](Expr x, Expr a, Expr) { return Select(Less(a, x), x, 0); }},
});
// clang-format on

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

absl::Status ByOperation(StageBuilder& builder) {
  const auto is_own = [&](const auto& row) { return builder.node().Is(row.first); };
  const Op op = std::ranges::find_if(kOperations, is_own)->second;
  return Pointwise(builder, [&](Exprs in) { return Apply(op, std::move(in)); });
}

absl::Status ByComposite(StageBuilder& builder) {
  const Composite& composite =
      *std::ranges::find(kComposites, builder.node().op().type, &Composite::op);
  const Activation activation = ReadActivation(builder.operands());
  return Pointwise(builder, [&](const Exprs& in) {
    const Expr x =
        composite.is_real && !IsFloat(in[0]->type) ? Convert(in[0], DType::kFloat32) : in[0];
    const Expr a = in.size() > 1 ? in[1] : LiteralLike(x, activation.alpha);
    return Convert(composite.of(x, a, LiteralLike(x, activation.beta)),
                   ComputeType(builder.output_dtype()));
  });
}

// A GPU's quotient may be off in its last bits. A few numbers may be sizes yet to be rounded.
absl::Status Quotient(StageBuilder& builder) {
  constexpr int64_t kMostSizes = 8;
  const bool may_be_sizes = builder.output_dtype() == DType::kFloat32 &&
                            IsAtLeast(kMostSizes, Count(builder.output_shape()));
  return Pointwise(builder, [&](const Exprs& in) {
    return Apply(may_be_sizes ? Op::kDivideExactly : Op::kDivide,
                 {in.size() > 1 ? in[0] : 1, in.back()});
  });
}

absl::Status Mod(StageBuilder& builder) {
  return Pointwise(builder, [&](const Exprs& in) {
    const Expr remainder = Apply(Op::kRemainder, in);
    if (ReadTruncatesRemainder(builder.operands()) || IsUnsignedInteger(remainder->type))
      return remainder;
    const Expr signs_differ = Apply(Op::kNotEqual, {Less(remainder, 0), Less(in[1], 0)});
    return Select(And(Convert(remainder, DType::kBool), signs_differ), Add(remainder, in[1]),
                  remainder);
  });
}

absl::Status Pow(StageBuilder& builder) {
  const DType type = ComputeType(builder.dtype(0));
  const absl::StatusOr<double> exponent = builder.operands().KnownNumber(1);
  return Pointwise(builder, [&](const Exprs& in) {
    if (exponent.ok() && *exponent == 2) return Multiply(in[0], in[0]);
    if (exponent.ok() && *exponent == 3) return Multiply(Multiply(in[0], in[0]), in[0]);
    const auto power = [&](DType as) {
      return Convert(Apply(Op::kPower, {Convert(in[0], as), in[1]}), type);
    };
    if (IsFloat(type) || IsInteger(in[1]->type)) return power(IsFloat(type) ? type : DType::kInt64);
    // A device without doubles has floats, whose power may fall short of a whole result.
    const Expr real = Apply(Op::kPower, {Convert(in[0], DType::kFloat64), in[1]});
    const Expr fits =
        Less(Apply(Op::kAbs, {real}), LiteralLike(real, BitsOf(type) > 32 ? 0x1p53 : 0x1p31));
    const Expr is_whole = Equal(Apply(Op::kFloor, {in[1]}), in[1]);
    return Select(And(fits, is_whole), power(DType::kInt64), Convert(real, type));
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
    const DType type = builder.dtype(0);
    if (IsFloat(type) && in[1].is_null()) in[1] = Literal(type, LowestOf(type));
    if (IsFloat(type) && in[2].is_null()) in[2] = Literal(type, HighestOf(type));
    const Expr raised = in[1].is_null() ? in[0] : Max(in[0], in[1]);
    return in[2].is_null() ? raised : Min(raised, in[2]);
  });
}

absl::Status Gelu(StageBuilder& builder) {
  const bool by_tanh = ReadActivation(builder.operands()).tanh_approximation;
  return Pointwise(builder, [&](const Exprs& in) {
    const Expr x = in[0];
    const auto times = [&](double factor, Expr y) { return Multiply(LiteralLike(x, factor), y); };
    if (by_tanh) {  // (1 + tanh(u)) / 2 is the sigmoid of 2u.
      return Gated(
          x, times(-2 * std::sqrt(2 / M_PI), MultiplyAdd(Multiply(times(0.044715, x), x), x, x)));
    }
    if (x->type == DType::kFloat32) return Multiply(x, Apply(Op::kNormalCdf, {x}));
    return Multiply(times(0.5, x), Add(1, Apply(Op::kErf, {times(M_SQRT1_2, x)})));
  });
}

absl::Status Classify(StageBuilder& builder) {
  return Pointwise(builder, [&](const Exprs& in) {
    const Expr x = IsCoded(in[0]->type) ? Decode(in[0]) : in[0];
    if (builder.node().Is("IsNaN")) return IsNan(x);
    const auto detects = [&](bool positive) {
      return Expr(ReadDetectsInfinity(builder.operands(), positive) ? 1 : 0);
    };
    return And(Apply(Op::kIsInfinite, {x}), Select(Less(0, x), detects(true), detects(false)));
  });
}

absl::Status BitShift(StageBuilder& builder) {
  const Op op = ReadShiftsLeft(builder.operands()) ? Op::kShiftLeft : Op::kShiftRight;
  return Pointwise(builder, [&](const Exprs& in) { return Apply(op, in); });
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
  return Pointwise(builder, [&](const Exprs& in) { return Retyped(Op::kBitCast, in[0], to); });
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

        {"Div Reciprocal", Quotient},
        {"Gelu", Gelu},
        {"IsInf IsNaN", Classify, true},
        {"Max Mean Min Sum", Variadic},
        {"Mod", Mod},
        {"Pow", Pow},
        {"Where", Where, true},
    };
    for (const auto& [name, op] : kOperations) entries->push_back({name, ByOperation});
    for (const Composite& composite : kComposites) entries->push_back({composite.op, ByComposite});
    return entries;
  }();
  return *table;
}

}  // namespace foldc
