#ifndef FOLDC_RUNTIME_TUNING_DIFFERENCE_H_
#define FOLDC_RUNTIME_TUNING_DIFFERENCE_H_

#include <string_view>

namespace foldc::runtime {

// The norm of the difference, relative to the reference's; 0 if no element is off by more than
// 1e-6. It is infinite for a stray NaN, and for any difference in a type that has no rounding.
double RelativeError(int dtype, std::string_view got, std::string_view reference);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_TUNING_DIFFERENCE_H_
