#ifndef FOLDC_CODEGEN_TRANSFORM_WIDEN_GROUPS_H_
#define FOLDC_CODEGEN_TRANSFORM_WIDEN_GROUPS_H_

#include "codegen/codegen.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// For tensor cores, which are far faster than the fetching of a few channels: neighbouring groups
// of a large grouped convolution become one, whose weights are zero between them. So a NaN or an
// infinity spreads to those neighbours.
void WidenGroups(Pipeline& pipeline, const CodegenOptions& options);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_WIDEN_GROUPS_H_
