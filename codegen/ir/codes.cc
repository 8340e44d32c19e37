#include "codegen/ir/codes.h"

#include "absl/strings/str_format.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "compiler/tensor/small_floats.h"

namespace foldc {
namespace {

using Specials = SmallFloatFormat::Specials;

int MaskOf(DType type) { return (1 << BitsOf(type)) - 1; }

Expr DecodeFloat(Expr bits) {
  const SmallFloatFormat format = FormatOf(bits->type);
  const Expr code = Formula(DType::kInt32, absl::StrCat("$0 & ", format.sign - 1), {bits});
  // A normal number's fields move to a float's; a subnormal one is a count of the least step.
  std::string magnitude = absl::StrFormat(
      "$0 < %d ? $0 * 0x1p%df : as_float(($0 << %d) + %d)", 1 << format.mantissa_bits,
      1 - format.bias - format.mantissa_bits, 23 - format.mantissa_bits, (127 - format.bias) << 23);
  if (format.specials == Specials::kNegativeZeroIsNan) {
    magnitude = absl::StrFormat("$1 == %d ? NAN : %s", format.sign, magnitude);
  } else if (format.specials != Specials::kNone) {
    magnitude = absl::StrFormat("$0 > %d ? NAN : %s", format.highest, magnitude);
  }
  if (format.specials == Specials::kInfinityAndNan)
    magnitude = absl::StrFormat("$0 == %d ? INFINITY : %s", format.highest + 1, magnitude);
  return Formula(DType::kFloat32, absl::StrFormat("$1 & %d ? -$0 : $0", format.sign),
                 {Formula(DType::kFloat32, magnitude, {code, bits}), bits});
}

// Zero gets `least`, and infinity an exponent beyond every format's.
Expr ExponentOf(Expr value, int least) {
  return Formula(DType::kInt32, absl::StrFormat("clamp(ilogb($0), %d, 200)", least), {value});
}

Expr EncodeFloat(Expr value, DType type, CastOptions options) {
  const SmallFloatFormat format = FormatOf(type);
  const int least = 1 - format.bias;
  // As if the exponent had no upper limit.
  const Expr code =
      Formula(DType::kInt32,
              absl::StrFormat("(($1 - (%d)) << %d) + (int)rint(fmin(ldexp(fabs($0), %d - $1), $2))",
                              least, format.mantissa_bits, format.mantissa_bits),
              {value, ExponentOf(value, least), Literal(value->type, 256)});
  uint32_t beyond = format.specials == Specials::kInfinityAndNan ? format.highest + 1 : format.nan;
  if (options.saturate || format.specials == Specials::kNone) beyond = format.highest;
  const Expr bits =
      Formula(type,
              absl::StrFormat("(signbit($0) ? %d : 0) | (isnan($0) ? %d : $1 > %d ? %d : $1)",
                              format.sign, format.nan, format.highest, beyond),
              {value, code});
  if (format.specials != Specials::kNegativeZeroIsNan) return bits;
  return Formula(type, "$0 == 0 && !isnan($1) ? 0 : $2", {code, value, bits});
}

Expr EncodePowerOfTwo(Expr value, CastOptions options) {
  using Rounding = CastOptions::Rounding;
  std::string pattern = "$1 + 127";
  if (options.e8m0_rounding != Rounding::kDown) {
    absl::StrAppend(&pattern, " + (ldexp(fabs($0), -$1) ",
                    options.e8m0_rounding == Rounding::kUp ? "> 1)" : ">= 1.5f)");
  }
  const Expr code = Formula(DType::kInt32, pattern, {value, ExponentOf(value, -200)});
  return Formula(DType::kFloat8E8M0,
                 options.saturate ? "isnan($0) ? 255 : clamp($1, 0, 254)"
                                  : "isnan($0) || $1 < 0 || $1 > 254 ? 255 : $1",
                 {value, code});
}

}  // namespace

bool IsCoded(DType type) { return IsNumeric(type) && !IsComputable(type); }

bool IsPacked(DType type) { return IsNumeric(type) && BitsOf(type) < 8; }

Expr Decode(Expr code) {
  if (code->type == DType::kFloat8E8M0) {
    return Formula(DType::kFloat32, "$0 == 255 ? NAN : as_float($0 == 0 ? 1 << 22 : $0 << 23)",
                   {code});
  }
  if (IsFloat(code->type)) return DecodeFloat(code);
  const int sign = IsSignedInteger(code->type) ? 1 << (BitsOf(code->type) - 1) : 0;
  return Formula(DType::kInt32, absl::StrFormat("($0 ^ %d) - %d", sign, sign), {code});
}

Expr Encode(Expr value, DType type, CastOptions options) {
  if (!IsFloat(type)) {
    const std::string_view whole = IsFloat(value->type) ? "convert_int_sat_rte($0)" : "$0";
    return Formula(type, absl::StrCat(whole, " & ", MaskOf(type)), {value});
  }
  if (!IsFloat(value->type)) value = Convert(value, DType::kFloat32);
  return type == DType::kFloat8E8M0 ? EncodePowerOfTwo(value, options)
                                    : EncodeFloat(value, type, options);
}

Expr UnpackedCode(DType type, Expr position, absl::FunctionRef<Expr(Expr)> unit_at, DType unit) {
  const int per_unit = BitsOf(unit) / BitsOf(type);
  return Formula(type, absl::StrCat("($0 >> $1) & ", MaskOf(type)),
                 {unit_at(position / per_unit), position % per_unit * BitsOf(type)});
}

Expr PackedByte(DType type, Expr byte, absl::FunctionRef<Expr(Expr)> code_at) {
  const int64_t per_byte = 8 / BitsOf(type);
  Expr packed = Zero(DType::kUint8);
  for (int64_t i = 0; i < per_byte; ++i) {
    packed = Formula(DType::kUint8, "$0 | ($1 << $2)",
                     {packed, code_at((byte * per_byte) + i), i * BitsOf(type)});
  }
  return packed;
}

}  // namespace foldc
