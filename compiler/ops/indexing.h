// Operators that read or write the elements that another tensor names.
#ifndef FOLDC_COMPILER_OPS_INDEXING_H_
#define FOLDC_COMPILER_OPS_INDEXING_H_

#include <cstdint>

#include "compiler/ops/operands.h"

namespace foldc {

// Maps [-size, size) to [0, size).
absl::StatusOr<int64_t> NormalizeIndex(int64_t index, int64_t size);

// GatherElements, ScatterElements and Scatter: their axis, once the shapes are checked.
absl::StatusOr<int> ReadElementsAxis(const Operands& operands);

// GatherND and ScatterND: each row of `depth` indices names a slice of the data.
struct IndexTuples {
  int batch_dims = 0;
  int depth = 0;
  Dims slices;  // The shape of all the slices together: the result, or the updates.
};
absl::StatusOr<IndexTuples> ReadIndexTuples(const Operands& operands);

enum class ScatterReduction : uint8_t { kNone, kAdd, kMul, kMax, kMin };
absl::StatusOr<ScatterReduction> ReadScatterReduction(const Operands& operands);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_INDEXING_H_
