#ifndef FOLDC_PASSES_PRECISION_MAGNITUDES_H_
#define FOLDC_PASSES_PRECISION_MAGNITUDES_H_

#include "compiler/tensor/tensor.h"

namespace foldc::precision {

inline constexpr double kLargestHalf = 65504;
// Below this, a half has fewer than its 11 bits.
inline constexpr double kSmallestFullHalf = 0x1p-14;

// Of a tensor's elements that are finite and not zero. All are 0 if it has none.
struct Magnitudes {
  bool FitHalves() const {
    return largest <= kLargestHalf && (typical == 0 || typical >= kSmallestFullHalf);
  }

  double smallest = 0;
  double typical = 0;  // The root of the mean square.
  double largest = 0;
};
Magnitudes MagnitudesOf(const Tensor& tensor);

}  // namespace foldc::precision

#endif  // FOLDC_PASSES_PRECISION_MAGNITUDES_H_
