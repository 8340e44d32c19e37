#ifndef FOLDC_DRIVER_DEVICE_CULPRIT_H_
#define FOLDC_DRIVER_DEVICE_CULPRIT_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "compiler/ir/graph.h"
#include "driver/device/run.h"

namespace foldc {

// Bisects the float values that `wrong` is computed from, and that depend on an input. Returns one
// that is wrong although those before it are right. `is_right` gives nothing if it cannot tell.
const Value& FindFirstWrongValue(const Value& wrong,
                                 absl::FunctionRef<std::optional<bool>(const Value&)> is_right);

// Names a NonMaxSuppression that `wrong` follows from, if it picks among scores that differ by
// rounding at most, so that right results may differ. Else empty. `values` are the graph's.
std::string DescribeTies(const Value& wrong, const ValueData& values);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_CULPRIT_H_
