// Quantised operators. Their maps fuse into the neighbouring kernels, so integers stay as narrow in
// memory as the model has them.
#include "compiler/ops/quantization.h"

#include <algorithm>
#include <array>
#include <optional>

#include "codegen/ir/codes.h"
#include "codegen/ops/builder.h"

namespace foldc {
namespace {

// An element of an input. A constant of a packed type is read from its bytes, so it stays packed.
Expr Element(StageBuilder& builder, int input, Exprs index) {
  const Tensor* packed = builder.operands().tensor(input);
  if (packed == nullptr || !IsPacked(packed->dtype())) return builder.In(input, std::move(index));
  if (packed->count() == 1) return Literal(DType::kFloat32, ElementAsDouble(*packed, 0));
  const auto size = static_cast<int64_t>(packed->bytes().size());
  const DType unit = size % 4 == 0 ? DType::kUint32 : DType::kUint8;
  const FieldId units = builder.Constant(Tensor(unit, {size / BytesOf(unit)}, packed->bytes()));
  return UnpackedCode(
      packed->dtype(), Flatten(index, builder.shape(input)),
      [&](Expr position) { return builder.Load(units, {position}); }, unit);
}

// The scale or zero point of the element at `index`.
Expr Parameter(StageBuilder& builder, int input, const QuantizationView& view, Exprs index) {
  if (view.granularity == QuantizationView::Granularity::kBlock) {
    index[view.axis] = index[view.axis] / view.block_size;
    return Element(builder, input, std::move(index));
  }
  const bool is_shared = view.granularity == QuantizationView::Granularity::kTensor;
  return Element(builder, input,
                 Unflatten(is_shared ? Expr(0) : index[view.axis], builder.shape(input)));
}

// Adding 1.5 * 2^23 rounds to even and leaves the integer in the low bits, which takes a GPU a
// quarter of the time of its conversions.
Expr RoundedCode(Expr steps, Expr zero_point, DType type) {
  const auto bound = [&](double code) {
    if (zero_point->kind == ExprKind::kLiteral)
      return LiteralLike(steps, code - static_cast<double>(zero_point->number));
    return Subtract(LiteralLike(steps, code), Convert(zero_point, DType::kFloat32));
  };
  const Expr shifted = Add(Bounded(steps, bound(LowestOf(type)), bound(HighestOf(type))),
                           LiteralLike(steps, 0x1.8p23));
  const Expr bits = Retyped(Op::kBitCast, shifted, DType::kInt32);
  return Convert(Add(bits, Convert(zero_point, DType::kInt32)), type);
}

bool HasOrdinaryScale(const StageBuilder& builder) {
  const std::optional<double> scale = UniformValue(builder.field(builder.input(1)).constant);
  return scale > 0x1p-60 && scale < 0x1p60;
}

absl::Status QuantizeLinear(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const QuantizationView view, ReadQuantization(builder.operands()));
  const auto real = [](Expr x) { return Convert(x, DType::kFloat32); };
  builder.Map(builder.output(), [&](const Exprs& index) {
    const bool rounds = !IsFloat(view.output);
    const Expr x = real(builder.In(0, index));
    const Expr scale = real(Parameter(builder, 1, view, index));
    Expr steps = Divide(x, scale);
    if (rounds && BitsOf(view.output) <= 16 && !IsCoded(view.output)) {
      const Expr zero = builder.has(2) ? Parameter(builder, 2, view, index) : Zero(view.output);
      if (HasOrdinaryScale(builder))
        steps = Formula(DType::kFloat32, "steps_of($0, $1)", {x, scale}, 4);
      return RoundedCode(steps, zero, view.output);
    }
    if (rounds) steps = Apply(Op::kRound, {steps});
    if (builder.has(2)) steps = Add(steps, real(Parameter(builder, 2, view, index)));
    if (!rounds) return Convert(steps, view.output, ReadCastOptions(builder.operands()));
    steps = Bounded(steps, LiteralLike(steps, LowestOf(view.output)),
                    LiteralLike(steps, HighestOf(view.output)));
    return Convert(Retyped(Op::kConvert, steps, IsCoded(view.output) ? DType::kInt32 : view.output),
                   view.output);
  });
  return absl::OkStatus();
}

absl::Status DequantizeLinear(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const QuantizationView view, ReadQuantization(builder.operands()));
  builder.Map(builder.output(), [&](const Exprs& index) {
    Expr steps = Convert(Element(builder, 0, index), DType::kFloat32);
    if (builder.has(2) && UniformValue(builder.field(builder.input(2)).constant) != 0) {
      steps = Subtract(steps, Convert(Parameter(builder, 2, view, index), DType::kFloat32));
    }
    return Multiply(steps, Convert(Parameter(builder, 1, view, index), DType::kFloat32));
  });
  return absl::OkStatus();
}

// An operand less its zero point, as int32. A vector of zero points runs along `axis`.
FieldId Centred(StageBuilder& builder, int operand, int axis) {
  const int zero_point = operand + 2;
  const FieldId centred = builder.Temporary(DType::kInt32, builder.shape(operand));
  builder.Map(centred, [&](const Exprs& index) {
    const Expr x = Convert(builder.In(operand, index), DType::kInt32);
    if (!builder.has(zero_point) ||
        UniformValue(builder.field(builder.input(zero_point)).constant) == 0)
      return x;
    const bool is_vector = builder.shape(zero_point).size() == 1 && axis >= 0;
    return Subtract(x, builder.Broadcast(zero_point, is_vector ? Exprs{index[axis]} : index));
  });
  return centred;
}

absl::Status IntegerProduct(StageBuilder& builder) {
  const bool is_conv = builder.node().Is("ConvInteger");
  const auto rank = [&](int operand) { return static_cast<int>(builder.shape(operand).size()); };
  StageBuilder centred = builder.WithInputs({Centred(builder, 0, is_conv ? -1 : rank(0) - 2),
                                             Centred(builder, 1, is_conv ? 0 : rank(1) - 1)});
  const std::string_view product = is_conv ? "Conv" : "MatMul";
  const absl::Span<const OpStages> products = ContractionOps();
  return std::ranges::find(products, product, &OpStages::ops)->build(centred);
}

constexpr auto kOps = std::to_array<OpStages>({
    {"ConvInteger MatMulInteger", IntegerProduct},
    {"DequantizeLinear", DequantizeLinear, true},
    {"QuantizeLinear", QuantizeLinear, true},
});

}  // namespace

absl::Span<const OpStages> QuantizationOps() { return kOps; }

}  // namespace foldc
