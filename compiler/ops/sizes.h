// Arithmetic and tests on sizes that may be symbolic, as operators need them.
#ifndef FOLDC_COMPILER_OPS_SIZES_H_
#define FOLDC_COMPILER_OPS_SIZES_H_

#include "compiler/ir/dim.h"
#include "compiler/tensor/shape.h"

namespace foldc {

// Exporters write "to the end" as 2^31-1 or more, or as 10^9; no symbolic size is taken to reach
// it.
inline constexpr int64_t kPastAnyEnd = 1'000'000'000;

bool AreNumbers(DimSpan dims);
// For dims that must be numbers: anything else throws.
Shape FixedShape(DimSpan dims);

// False only if numbers, or the ranks, say otherwise. What is left is for a run to check.
inline bool MayEqual(const Dim& a, const Dim& b) {
  return !a.is_number() || !b.is_number() || a == b;
}
bool MayEqual(DimSpan a, DimSpan b);
inline bool IsNegative(const Dim& size) { return size.is_number() && size.number() < 0; }

// Of two dims that are equal in a valid model, the one that says more.
inline Dim BetterKnown(const Dim& a, const Dim& b) {
  return a.is_unknown() || (b.is_number() && a.is_symbolic()) ? b : a;
}

// 1 where a < b, and 0 elsewhere.
Dim IsLess(const Dim& a, const Dim& b);

// NumPy's broadcasting rule.
absl::StatusOr<Dims> BroadcastShapes(DimSpan a, DimSpan b);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_SIZES_H_
