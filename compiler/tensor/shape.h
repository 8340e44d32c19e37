// Shapes whose every size is known.
#ifndef FOLDC_COMPILER_TENSOR_SHAPE_H_
#define FOLDC_COMPILER_TENSOR_SHAPE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace foldc {

using Ints = absl::InlinedVector<int64_t, 6>;
using IntSpan = absl::Span<const int64_t>;
using Shape = Ints;

// For shapes known to fit; CheckedCount is for the others.
int64_t Count(IntSpan shape);

// Nothing if a size is negative or the product of the nonzero sizes passes 2^56.
std::optional<int64_t> CheckedCount(IntSpan shape);

// Row-major, in elements.
Ints DenseStrides(IntSpan shape);

// NumPy's broadcasting rule.
absl::StatusOr<Shape> Broadcast(IntSpan a, IntSpan b);

// Maps [-rank, rank) to [0, rank).
absl::StatusOr<int> NormalizeAxis(int64_t axis, int64_t rank);

// "[1,3,224,224]"
std::string ShapeText(IntSpan shape);

// For a >= 0 and b > 0.
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// The largest power of two, up to `limit`, that divides `size`.
constexpr int64_t PowerOfTwoDividing(int64_t size, int64_t limit) {
  int64_t power = 1;
  while (power * 2 <= limit && size % (power * 2) == 0) power *= 2;
  return power;
}

}  // namespace foldc

#endif  // FOLDC_COMPILER_TENSOR_SHAPE_H_
