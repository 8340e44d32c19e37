#include "codegen/ir/value.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "codegen/ir/codes.h"
#include "codegen/ir/index.h"

namespace foldc {
namespace {

std::string FloatText(DType type, double value) {
  const bool single = type == DType::kFloat32;

  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "(-INFINITY)";
  std::string text = absl::StrFormat("%.*g", single ? 9 : 17, value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (single) text += 'f';
  return std::signbit(value) ? absl::StrCat("(", text, ")") : text;
}

Expr Operation(Op op, DType type, Exprs operands) {
  return ExprArena::Intern({.kind = ExprKind::kOp,
                            .op = op,
                            .type = ComputeType(type),
                            .operands = std::move(operands)});
}

// Beyond the type's range it does what x86 does, as the evaluator and ONNX Runtime there do.
Expr Truncated(Expr real, DType type) {
  const bool is_long = BitsOf(type) == 64 || type == DType::kUint32;
  const auto whole = [&](Expr x) {
    return Convert(Retyped(Op::kTruncate, x, is_long ? DType::kInt64 : DType::kInt32), type);
  };
  if (type != DType::kUint64) return whole(real);
  const Expr half = LiteralLike(real, 0x1p63);
  return Select(LessOrEqual(half, real),
                Apply(Op::kBitOr, {whole(Subtract(real, half)), IntegerLiteral(type, INT64_MIN)}),
                whole(real));
}

}  // namespace

DType ComputeType(DType type) {
  return type == DType::kFloat16 || type == DType::kBFloat16 ? DType::kFloat32 : type;
}

bool IsComputable(DType type) {
  return type == DType::kBool || (IsInteger(type) && BitsOf(type) >= 8) ||
         (IsFloat(type) && BitsOf(type) >= 16);
}

std::string_view ClType(DType type) {
  switch (ComputeType(type)) {
    case kIndexType:
    case DType::kInt32:
      return "int";
    case DType::kFloat32:
      return "float";
    case DType::kFloat64:
      return "double";
    case DType::kInt8:
      return "char";
    case DType::kInt16:
      return "short";
    case DType::kInt64:
      return "long";
    case DType::kUint16:
      return "ushort";
    case DType::kUint32:
      return "uint";
    case DType::kUint64:
    case DType::kComplex64:
      return "ulong";
    case DType::kComplex128:
      return "ulong2";
    default:
      return "uchar";
  }
}

Expr Literal(DType type, double value) {
  type = ComputeType(type);
  if (!IsFloat(type) || !IsComputable(type)) {
    return IntegerLiteral(type, static_cast<int64_t>(value));
  }
  if (type == DType::kFloat32) value = static_cast<float>(value);
  return ExprArena::Intern(
      {.kind = ExprKind::kLiteral, .type = type, .number = std::bit_cast<int64_t>(value)});
}

Expr IntegerLiteral(DType type, int64_t value) {
  if (type == kIndexType) return value;
  if (IsFloat(type) && IsComputable(type)) return Literal(type, static_cast<double>(value));
  return ExprArena::Intern({.kind = ExprKind::kLiteral, .type = type, .number = value});
}

std::string LiteralText(Expr literal) {
  const DType type = literal->type;
  const int64_t value = literal->number;
  if (IsFloat(type) && IsComputable(type)) return FloatText(type, std::bit_cast<double>(value));
  const std::string digits =
      value == INT64_MIN ? "LONG_MIN" : absl::StrCat(value, BitsOf(type) > 32 ? "L" : "");
  return absl::StrCat("((", ClType(type), ")", digits, ")");
}

Expr Lowest(DType type) {
  if (IsFloat(type)) return Literal(type, -std::numeric_limits<double>::infinity());
  if (!IsSignedInteger(type)) return Zero(type);
  return IntegerLiteral(type, std::numeric_limits<int64_t>::min() >> (64 - BitsOf(type)));
}

Expr Highest(DType type) {
  if (IsFloat(type)) return Literal(type, std::numeric_limits<double>::infinity());
  if (!IsSignedInteger(type)) return IntegerLiteral(type, type == DType::kBool ? 1 : -1);
  return IntegerLiteral(type, std::numeric_limits<int64_t>::max() >> (64 - BitsOf(type)));
}

Expr Placeholder(std::string_view name, DType type) {
  return ExprArena::Intern(
      {.kind = ExprKind::kVariable, .type = ComputeType(type), .text = std::string(name)});
}

Expr Apply(Op op, Exprs operands) {
  if (!KeepsType(op) && !Compares(op)) return Operation(op, DType::kBool, std::move(operands));
  const auto value =
      std::ranges::find_if(operands, [](Expr operand) { return !operand->is_index(); });
  const DType type = value == operands.end() ? DType::kInt32 : (*value)->type;
  for (Expr& operand : operands) operand = Convert(operand, type);
  return Operation(op, Compares(op) ? DType::kBool : type, std::move(operands));
}

Expr Retyped(Op op, Expr value, DType type) { return Operation(op, type, {value}); }

Expr Formula(DType type, std::string pattern, Exprs operands, int instructions) {
  return ExprArena::Intern({.kind = ExprKind::kFormula,
                            .type = ComputeType(type),
                            .number = instructions,
                            .text = std::move(pattern),
                            .operands = std::move(operands)});
}

int InstructionsOf(Expr expr) {
  if (expr->kind == ExprKind::kFormula) return static_cast<int>(expr->number);
  return expr->kind == ExprKind::kOp ? InfoOf(expr->op).instructions : 0;
}

Expr Select(Expr condition, Expr if_true, Expr if_false) {
  if (if_true->is_index() != if_false->is_index()) {
    return if_true->is_index() ? Select(condition, Convert(if_true, if_false->type), if_false)
                               : Select(condition, if_true, Convert(if_false, if_true->type));
  }
  if (condition->is_constant()) return condition == 0 ? if_false : if_true;
  if (if_true == if_false) return if_true;
  if (if_true->kind == ExprKind::kRead && condition->is_index() &&
      if_false == Zero(if_true->type)) {
    ExprNode read = *if_true.operator->();
    read.operands[1] = All({condition, read.operands[1]});
    return ExprArena::Intern(std::move(read));
  }
  return ExprArena::Intern({.kind = ExprKind::kSelect,
                            .type = if_true->type,
                            .operands = {condition, if_true, if_false},
                            .min = std::min(if_true->min, if_false->min),
                            .max = std::max(if_true->max, if_false->max)});
}

Expr Convert(Expr value, DType type, CastOptions options) {
  if (type == value->type) return value;
  if (IsCoded(value->type)) return Convert(Decode(value), type, options);
  if (IsCoded(type)) return Encode(value, type, options);
  if (value->is_constant() && ComputeType(type) == type && type != DType::kBool)
    return IntegerLiteral(type, value->number);
  if (type == DType::kBool) {
    return value->is_constant() ? IntegerLiteral(type, value == 0 ? 0 : 1)
                                : Apply(Op::kNotEqual, {value, 0});
  }
  if (type == DType::kFloat16) return Retyped(Op::kRoundToHalf, value, type);
  if (type == DType::kBFloat16) return Retyped(Op::kRoundToBfloat, value, type);
  if (IsFloat(value->type) && IsInteger(type)) return Truncated(value, type);
  return Retyped(Op::kConvert, value, type);
}

Expr ToIndex(Expr value, const Dim& min, const Dim& max) {
  return IsAtLeast(min, max) ? min : Limited(Op::kToIndex, value, min, max);
}

Expr Limited(Op op, Expr value, const Dim& min, const Dim& max) {
  const Expr low = min;
  const Expr high = max;
  return ExprArena::Intern({.kind = ExprKind::kOp,
                            .op = op,
                            .operands = {value, low, high},
                            .min = IsNeverNegative(low) ? std::max<int64_t>(low->min, 0) : low->min,
                            .max = high->max});
}

}  // namespace foldc
