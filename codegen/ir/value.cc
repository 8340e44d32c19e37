#include "codegen/ir/value.h"

#include <algorithm>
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
  if (single) value = static_cast<float>(value);
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "(-INFINITY)";
  std::string text = absl::StrFormat("%.*g", single ? 9 : 17, value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (single) text += 'f';
  return std::signbit(value) ? absl::StrCat("(", text, ")") : text;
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
  return Call(type, FloatText(type, value), {});
}

Expr IntegerLiteral(DType type, int64_t value) {
  if (type == kIndexType) return value;
  if (IsFloat(type) && IsComputable(type)) return Literal(type, static_cast<double>(value));
  const std::string digits = value == std::numeric_limits<int64_t>::min()
                                 ? "LONG_MIN"
                                 : absl::StrCat(value, BitsOf(type) > 32 ? "L" : "");
  return Call(type, absl::StrCat("((", ClType(type), ")", digits, ")"), {});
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

Expr Call(DType type, std::string pattern, Exprs operands) {
  return ExprArena::Intern({.kind = ExprKind::kCall,
                            .type = ComputeType(type),
                            .text = std::move(pattern),
                            .operands = std::move(operands)});
}

Expr Select(Expr condition, Expr if_true, Expr if_false) {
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
  if (type == DType::kBool) return Call(type, "$0 != 0", {value});
  if (type == DType::kFloat16) return Call(type, "round_to_half((float)$0)", {value});
  if (type == DType::kBFloat16) return Call(type, "from_bfloat(to_bfloat((float)$0))", {value});
  // Through long, so that a float beyond a narrow type wraps as it does on the CPU.
  const bool narrows =
      IsFloat(value->type) && IsInteger(type) && BitsOf(type) < 64 && type != DType::kInt32;
  return Call(type, absl::StrCat("(", ClType(type), narrows ? ")(long)$0" : ")$0"), {value});
}

Expr ToIndex(Expr value, int64_t min, int64_t max) {
  if (min >= max) return min;
  return ExprArena::Intern({.kind = ExprKind::kCall,
                            .text = absl::StrCat("(int)clamp((long)$0, ", min, "L, ", max, "L)"),
                            .operands = {value},
                            .min = min,
                            .max = max});
}

Expr Add(Expr a, Expr b) { return Call(a->type, "$0 + $1", {a, b}); }
Expr Subtract(Expr a, Expr b) { return Call(a->type, "$0 - $1", {a, b}); }
Expr Multiply(Expr a, Expr b) { return Call(a->type, "$0 * $1", {a, b}); }

Expr Divide(Expr a, Expr b) {
  if (IsFloat(a->type)) return Call(a->type, "$0 / $1", {a, b});
  // The least integer divided by -1 traps on some processors.
  if (IsSignedInteger(a->type)) {
    return Call(a->type, "$1 == 0 ? 0 : $1 == -1 ? -$0 : $0 / $1", {a, b});
  }
  return Call(a->type, "$1 == 0 ? 0 : $0 / $1", {a, b});
}

Expr Max(Expr a, Expr b) {
  return Call(a->type, a->type == DType::kFloat32 ? "max_float($0, $1)" : "MAX_OF($0, $1)", {a, b});
}

Expr Min(Expr a, Expr b) {
  return Call(a->type, a->type == DType::kFloat32 ? "min_float($0, $1)" : "MIN_OF($0, $1)", {a, b});
}

}  // namespace foldc
