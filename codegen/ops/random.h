#ifndef FOLDC_CODEGEN_OPS_RANDOM_H_
#define FOLDC_CODEGEN_OPS_RANDOM_H_

#include "codegen/ops/builder.h"

namespace foldc {

// Their builder's inputs are the counters of the loops around the node, outermost first.
absl::Span<const OpStages> RandomOps();

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_RANDOM_H_
