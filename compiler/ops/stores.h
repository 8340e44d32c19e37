// What lowering and code generation must agree on.
#ifndef FOLDC_COMPILER_OPS_STORES_H_
#define FOLDC_COMPILER_OPS_STORES_H_

#include <cstddef>

namespace foldc {

// The most results that fusion lets one kernel store, and so the most products that become one.
inline constexpr size_t kMaxStores = 4;

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_STORES_H_
