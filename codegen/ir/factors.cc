#include "codegen/ir/factors.h"

#include <bit>

#include "codegen/ir/value.h"

namespace foldc {

Expr TimesFactor(Expr value, Expr factor) {
  const Expr one = LiteralLike(value, 1);
  return factor == one ? value : value == one ? factor : Multiply(value, factor);
}

Factored WithoutFactors(Expr value, absl::FunctionRef<bool(Expr)> is_wanted) {
  const Expr one = LiteralLike(value, 1);
  if (is_wanted(value)) return {.rest = one, .factor = value};
  const Exprs& in = value->operands;
  if (value->op == Op::kRoundToHalf && in[0]->type == value->type) {
    return WithoutFactors(in[0], is_wanted);
  }
  if (value->op == Op::kDivide && is_wanted(in[1])) {
    const auto [rest, factor] = WithoutFactors(in[0], is_wanted);
    return {.rest = rest, .factor = Divide(factor, in[1])};
  }
  if (value->op != Op::kMultiply) return {.rest = value, .factor = one};
  const Factored first = WithoutFactors(in[0], is_wanted);
  const Factored second = WithoutFactors(in[1], is_wanted);
  return {.rest = TimesFactor(first.rest, second.rest),
          .factor = TimesFactor(first.factor, second.factor)};
}

Factored WithoutLiteralFactor(Expr value) {
  return WithoutFactors(value, [](Expr part) { return part->kind == ExprKind::kLiteral; });
}

double ValueOfFactor(Expr factor) {
  if (factor->kind == ExprKind::kLiteral) return std::bit_cast<double>(factor->number);
  const double first = ValueOfFactor(factor->operands[0]);
  const double second = ValueOfFactor(factor->operands[1]);
  return factor->op == Op::kDivide ? first / second : first * second;
}

}  // namespace foldc
