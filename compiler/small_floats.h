// The bit patterns of floats narrower than 32 bits.
#ifndef FOLDC_COMPILER_SMALL_FLOATS_H_
#define FOLDC_COMPILER_SMALL_FLOATS_H_

#include <cstdint>

#include "compiler/elements.h"

namespace foldc {

float DecodeSmallFloat(DType type, uint32_t bits);

// Rounds to nearest, ties to even.
uint32_t EncodeSmallFloat(DType type, double value, CastOptions options);

// The bits of the largest finite value.
uint32_t HighestSmallFloat(DType type);

}  // namespace foldc

#endif  // FOLDC_COMPILER_SMALL_FLOATS_H_
