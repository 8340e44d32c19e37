// The bit patterns of floats narrower than 32 bits.
#ifndef FOLDC_COMPILER_TENSOR_SMALL_FLOATS_H_
#define FOLDC_COMPILER_TENSOR_SMALL_FLOATS_H_

#include <cstdint>

#include "compiler/tensor/elements.h"

namespace foldc {

struct SmallFloatFormat {
  // What the codes above the largest finite value mean.
  enum class Specials : uint8_t { kInfinityAndNan, kNan, kNegativeZeroIsNan, kNone };

  uint32_t sign;
  int mantissa_bits;
  int bias;
  uint32_t highest;
  uint32_t nan;
  Specials specials;
};

// Of any but float8e8m0, which is only an exponent.
SmallFloatFormat FormatOf(DType type);

float DecodeSmallFloat(DType type, uint32_t bits);

// Rounds to nearest, ties to even.
uint32_t EncodeSmallFloat(DType type, double value, CastOptions options);

// The bits of the largest finite value.
uint32_t HighestSmallFloat(DType type);

}  // namespace foldc

#endif  // FOLDC_COMPILER_TENSOR_SMALL_FLOATS_H_
