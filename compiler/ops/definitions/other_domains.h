// The definitions of operators in ONNX's domains beside the standard one.
#ifndef FOLDC_COMPILER_OPS_DEFINITIONS_OTHER_DOMAINS_H_
#define FOLDC_COMPILER_OPS_DEFINITIONS_OTHER_DOMAINS_H_

#include "compiler/ops/definitions/body.h"

namespace foldc {

Definitions FeatureDefinitions();
Definitions FlexAttentionDefinitions();
Definitions OptimizerDefinitions();

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_DEFINITIONS_OTHER_DOMAINS_H_
