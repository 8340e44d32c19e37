#ifndef FOLDC_DRIVER_COMMON_RANDOM_INPUT_H_
#define FOLDC_DRIVER_COMMON_RANDOM_INPUT_H_

#include <cstdint>

#include "compiler/ir/graph.h"

namespace foldc {

// Seeded values that suit a graph input: normal floats, rows of the table that it indexes,
// a mask that ends in padding, three trips of a loop, whole-range bytes, digits for strings, or
// else zeros and ones.
absl::StatusOr<Tensor> RandomInput(const Value& input, const Shape& shape, uint64_t seed);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_RANDOM_INPUT_H_
