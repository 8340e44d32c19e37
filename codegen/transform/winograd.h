#ifndef FOLDC_CODEGEN_TRANSFORM_WINOGRAD_H_
#define FOLDC_CODEGEN_TRANSFORM_WINOGRAD_H_

#include "codegen/codegen.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// Computes large 3x3 convolutions in tiles of 4 by 4 results with a quarter of the multiplications,
// where the device's model says that this pays for the three transforms. Each becomes four stages.
// Constant weights are transformed at creation, so that they are stored once for all schedules.
void UseWinograd(Pipeline& pipeline, const Target& target);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_WINOGRAD_H_
