// Arithmetic on the wide types of blocks.h as ONNX has it: integers wrap, and NaN spreads.
#ifndef FOLDC_FOLDING_KERNELS_SUPPORT_ARITHMETIC_H_
#define FOLDC_FOLDING_KERNELS_SUPPORT_ARITHMETIC_H_

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace foldc {

template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

inline constexpr auto kAdd = []<typename T>(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + b);
};
inline constexpr auto kSubtract = []<typename T>(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - b);
};
inline constexpr auto kMultiply = []<typename T>(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * b);
};
inline constexpr auto kMax = []<typename T>(T a, T b) { return a < b || std::isnan(b) ? b : a; };
inline constexpr auto kMin = []<typename T>(T a, T b) { return b < a || std::isnan(b) ? b : a; };

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_SUPPORT_ARITHMETIC_H_
