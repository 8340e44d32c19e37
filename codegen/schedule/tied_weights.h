#ifndef FOLDC_CODEGEN_SCHEDULE_TIED_WEIGHTS_H_
#define FOLDC_CODEGEN_SCHEDULE_TIED_WEIGHTS_H_

#include "codegen/codegen.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// Lookups in a weight that a product packs read the packed copy, so the device holds no other.
void LookUpInPackedWeights(Pipeline& pipeline, const Target& target, const CodegenOptions& options);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_TIED_WEIGHTS_H_
