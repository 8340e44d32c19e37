#ifndef FOLDC_CODEGEN_TRANSFORM_LIMITS_H_
#define FOLDC_CODEGEN_TRANSFORM_LIMITS_H_

#include "absl/status/status.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// Kernels index with int. Declines if what is left after fusion is too large for that, and where
// sizes are free adds the requirement.
absl::Status CheckIndexRanges(Pipeline& pipeline);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_LIMITS_H_
