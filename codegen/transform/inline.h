#ifndef FOLDC_CODEGEN_TRANSFORM_INLINE_H_
#define FOLDC_CODEGEN_TRANSFORM_INLINE_H_

#include "codegen/ir/pipeline.h"

namespace foldc {

// Replaces the loads of what the plain map `map` stores by its expression.
Substitution Inlining(const Pipeline& pipeline, const Stage& map);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_INLINE_H_
