#include "codegen/select/key_limit.h"

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"

namespace foldc {
namespace {

// Range gives start + step * index.
bool CountsKeys(Expr value, Expr key) {
  if (value->op == Op::kConvert) return value->operands[0] == key && BitsOf(value->type) >= 32;
  if (value->op != Op::kAdd && value->op != Op::kMultiply) return false;
  return value->operands[0] == IntegerLiteral(value->type, value->op == Op::kAdd ? 0 : 1) &&
         CountsKeys(value->operands[1], key);
}

// How many keys come before the first at which `test` is no longer `holds`. Null unless it
// compares the key with a number that is the same for all of them.
Expr LimitOf(Expr test, bool holds, const Attention& attention) {
  if (test->op != Op::kLess && test->op != Op::kLessOrEqual) return {};
  const Expr bound = test->operands[holds ? 1 : 0];
  if (!IsSignedInteger(bound->type) || !CountsKeys(test->operands[holds ? 0 : 1], attention.key) ||
      Mentions(bound, attention.key) || Mentions(bound, attention.product)) {
    return {};
  }
  const int64_t inclusive = (test->op == Op::kLessOrEqual) == holds ? 1 : 0;
  return ToIndex(bound, -inclusive, ExtentOf(attention.key) - inclusive) + inclusive;
}

}  // namespace

LimitedScore WithoutKeyLimit(const Attention& attention) {
  const Expr score = attention.score;
  const Expr hidden = Lowest(DType::kFloat32);
  for (const bool holds : {true, false}) {
    if (score->kind != ExprKind::kSelect || score->operands[holds ? 2 : 1] != hidden) continue;
    const Expr test = score->operands[0];
    const Expr seen = score->operands[holds ? 1 : 2];
    if (const Expr limit = LimitOf(test, holds, attention); !limit.is_null()) return {limit, seen};
    if (!holds || test->op != Op::kAnd) continue;
    if (const Expr limit = LimitOf(test->operands[0], true, attention); !limit.is_null())
      return {limit, Select(test->operands[1], seen, hidden)};
  }
  return {ExtentOf(attention.key), score};
}

}  // namespace foldc
