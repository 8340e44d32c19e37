// Whether two runs of a model match.
#ifndef FOLDC_DRIVER_COMMON_COMPARE_H_
#define FOLDC_DRIVER_COMMON_COMPARE_H_

#include <string>

#include "compiler/ir/graph.h"
#include "compiler/tensor/datum.h"

namespace foldc {

// Bounds on the norm of an output's error, relative to the norm of the reference.
inline constexpr double kFloatTolerance = 1e-4;
inline constexpr double kReducedPrecisionTolerance = 2e-2;
inline constexpr double kQuantisedTolerance = 0.1;

// EvaluationLimits::open_loop_work of a check: about a second.
inline constexpr int64_t kCheckedLoopWork = int64_t{1} << 28;

// The bound that suits the model's own types.
double ToleranceOf(const Graph& graph);

struct Comparison {
  bool matches = false;
  double relative_error = 0;  // Infinite where no number says how they differ.
  std::string text;           // "relative error 3.1e-07, at most 2.4e-06 in an element"
};

// Floats match within `tolerance`, or if no element is off by more than 1e-6. Integers must be
// equal, but for the 8-bit ones of a quantised model.
Comparison Compare(const Datum& got, const Datum& reference, double tolerance);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_COMPARE_H_
