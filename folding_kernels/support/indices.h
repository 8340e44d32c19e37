// Turns the index tensors of the Gather and Scatter families into checked positions in the data.
#ifndef FOLDC_FOLDING_KERNELS_SUPPORT_INDICES_H_
#define FOLDC_FOLDING_KERNELS_SUPPORT_INDICES_H_

#include <cstdint>
#include <vector>

#include "folding_kernels/call.h"

namespace foldc {

struct Slices {
  Ints positions;    // The data is a list of slices; these are the ones named.
  int64_t size = 1;  // The elements of a slice.
  Shape shape;       // Of all the named slices together.
};

// The data is input 0 and the indices are input 1.
absl::StatusOr<Slices> NamedElements(const Call& call);
absl::StatusOr<Slices> NamedByTuples(const Call& call);

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_SUPPORT_INDICES_H_
