#include "compiler/tensor/small_floats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace foldc {
namespace {

using Specials = SmallFloatFormat::Specials;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr uint32_t kE8M0Nan = 0xff;
constexpr int kE8M0Bias = 127;

// For an exponent within double's normal range.
double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

uint32_t EncodeE8M0(double value, CastOptions options) {
  if (std::isnan(value)) return kE8M0Nan;
  const auto bits = std::bit_cast<uint64_t>(std::fabs(value));
  const uint64_t mantissa = bits & ((uint64_t{1} << 52) - 1);
  int code = static_cast<int>(bits >> 52) - 1023 + kE8M0Bias;
  if (options.e8m0_rounding == CastOptions::Rounding::kUp && mantissa != 0) ++code;
  if (options.e8m0_rounding == CastOptions::Rounding::kNearest && (mantissa >> 51) != 0) ++code;
  const int clamped = std::clamp<int>(code, 0, kE8M0Nan - 1);
  return clamped == code || options.saturate ? clamped : kE8M0Nan;
}

// The code of a finite magnitude, as if the exponent had no upper limit.
uint64_t RoundMagnitude(const SmallFloatFormat& format, double magnitude) {
  const int lowest_exponent = 1 - format.bias;
  const int exponent = std::clamp(static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023,
                                  lowest_exponent, 200);
  constexpr double kNoFraction = 0x1p52;  // Adding it rounds to an integer.
  const double steps = std::min(magnitude * PowerOfTwo(format.mantissa_bits - exponent), 0x1p20);
  const auto rounded = static_cast<uint64_t>((steps + kNoFraction) - kNoFraction);
  return (static_cast<uint64_t>(exponent - lowest_exponent) << format.mantissa_bits) + rounded;
}

}  // namespace

SmallFloatFormat FormatOf(DType type) {
  switch (type) {
    case DType::kFloat16:
      return {0x8000, 10, 15, 0x7bff, 0x7e00, Specials::kInfinityAndNan};
    case DType::kBFloat16:
      return {0x8000, 7, 127, 0x7f7f, 0x7fc0, Specials::kInfinityAndNan};
    case DType::kFloat8E4M3FN:
      return {0x80, 3, 7, 0x7e, 0x7f, Specials::kNan};
    case DType::kFloat8E4M3FNUZ:
      return {0x80, 3, 8, 0x7f, 0x80, Specials::kNegativeZeroIsNan};
    case DType::kFloat8E5M2:
      return {0x80, 2, 15, 0x7b, 0x7e, Specials::kInfinityAndNan};
    case DType::kFloat8E5M2FNUZ:
      return {0x80, 2, 16, 0x7f, 0x80, Specials::kNegativeZeroIsNan};
    default:  // float4e2m1
      return {0x8, 1, 1, 0x7, 0x8, Specials::kNone};
  }
}

float DecodeSmallFloat(DType type, uint32_t bits) {
  if (type == DType::kBFloat16) return std::bit_cast<float>(bits << 16);
  if (type == DType::kFloat8E8M0) {
    if (bits == kE8M0Nan) return kNan;
    return static_cast<float>(PowerOfTwo(static_cast<int>(bits) - kE8M0Bias));
  }
  const SmallFloatFormat format = FormatOf(type);
  if (format.specials == Specials::kNegativeZeroIsNan && bits == format.sign) return kNan;
  const uint32_t code = bits & (format.sign - 1);
  const float sign = (bits & format.sign) != 0 ? -1.0F : 1.0F;
  if (code > format.highest) {
    const bool infinite =
        format.specials == Specials::kInfinityAndNan && code == format.highest + 1;
    return std::copysign(infinite ? std::numeric_limits<float>::infinity() : kNan, sign);
  }
  const int exponent = std::max(static_cast<int>(code >> format.mantissa_bits), 1);
  const uint32_t steps = code - (static_cast<uint32_t>(exponent - 1) << format.mantissa_bits);
  return sign *
         static_cast<float>(steps * PowerOfTwo(exponent - format.bias - format.mantissa_bits));
}

uint32_t EncodeSmallFloat(DType type, double value, CastOptions options) {
  if (type == DType::kFloat8E8M0) return EncodeE8M0(value, options);
  const SmallFloatFormat format = FormatOf(type);
  const uint32_t sign = std::signbit(value) ? format.sign : 0;
  if (std::isnan(value)) return sign | format.nan;
  const uint64_t code = RoundMagnitude(format, std::fabs(value));
  if (code == 0 && format.specials == Specials::kNegativeZeroIsNan) return 0;
  if (code <= format.highest) return sign | static_cast<uint32_t>(code);
  const bool is_8_bit = format.sign == 0x80;
  if (format.specials == Specials::kNone || (is_8_bit && options.saturate)) {
    return sign | format.highest;
  }
  return sign | (format.specials == Specials::kInfinityAndNan ? format.highest + 1 : format.nan);
}

uint32_t HighestSmallFloat(DType type) {
  return type == DType::kFloat8E8M0 ? kE8M0Nan - 1 : FormatOf(type).highest;
}

}  // namespace foldc
