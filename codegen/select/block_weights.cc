#include "codegen/select/block_weights.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "codegen/ir/codes.h"
#include "codegen/ir/factors.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"

namespace foldc {
namespace {

bool IsSameInBlocks(Expr value, Expr depth, int64_t block) {
  if (value.is_null()) return true;
  const Expr place = Variable("place", block);
  const Expr position = (Variable("block", ExtentOf(depth).Fixed() / block) * block) + place;
  return !Mentions(Substitution({depth}, {position})(value), place);
}

// A small whole number joins the code's conversion, for nothing.
void AddZeroPoint(Expr zero, BlockWeights& weights) {
  const double value =
      zero->kind == ExprKind::kLiteral ? std::bit_cast<double>(zero->number) : std::nan("");
  if (std::abs(value) <= 16 && value == std::rint(value)) {
    weights.middle += static_cast<int64_t>(value);
  } else {
    weights.zero = weights.zero.is_null() ? zero : Add(weights.zero, zero);
  }
}

}  // namespace

std::optional<BlockWeights> AsBlockWeights(Expr weight, Expr depth, int64_t longest) {
  if (weight->type != DType::kFloat32 || depth->is_free) return std::nullopt;
  for (const Expr code : Subexpressions({weight})) {
    if (!IsPacked(code->type) || !IsInteger(code->type)) continue;
    BlockWeights weights{.word = code->operands.empty() ? code : code->operands[0],
                         .bits = BitsOf(code->type),
                         .is_signed = IsSignedInteger(code->type)};
    const auto word_at = [&](Expr /*position*/) { return weights.word; };
    if (weights.word->type != DType::kUint32 ||
        code != UnpackedCode(code->type, depth, word_at, DType::kUint32)) {
      continue;
    }
    if (weights.is_signed) weights.middle = int64_t{1} << (weights.bits - 1);

    const auto is_shared = [&](Expr factor) { return !Mentions(factor, code); };
    auto [rest, scale] = WithoutFactors(weight, is_shared);
    while (rest->op == Op::kSubtract && is_shared(rest->operands[1])) {
      AddZeroPoint(rest->operands[1], weights);
      const Factored inner = WithoutFactors(rest->operands[0], is_shared);
      if (inner.factor != LiteralLike(rest, 1)) return std::nullopt;
      rest = inner.rest;
    }
    weights.scale = scale;
    const auto suits = [&](int64_t block) {
      return ExtentOf(depth).Fixed() % block == 0 && IsSameInBlocks(weights.zero, depth, block) &&
             IsSameInBlocks(weights.scale, depth, block);
    };
    weights.block = weights.per_word();
    if (rest != Convert(code, DType::kFloat32) || !suits(weights.block) ||
        !IsSameInBlocks(weights.word, depth, weights.block)) {
      continue;
    }
    while (2 * weights.block <= longest && suits(2 * weights.block)) weights.block *= 2;
    return weights;
  }
  return std::nullopt;
}

}  // namespace foldc
