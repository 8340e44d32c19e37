#ifndef FOLDC_PASSES_PRECISION_ROUNDING_H_
#define FOLDC_PASSES_PRECISION_ROUNDING_H_

#include "absl/container/flat_hash_set.h"
#include "compiler/ir/graph.h"

namespace foldc {

// Kernels compute float16 and bfloat16 values in float, and round them only to store them. These
// must be rounded where they are computed, stored or not: several readers have to see the same
// number, or one compares it.
absl::flat_hash_set<const Value*> ValuesToRound(const Graph& graph);

}  // namespace foldc

#endif  // FOLDC_PASSES_PRECISION_ROUNDING_H_
