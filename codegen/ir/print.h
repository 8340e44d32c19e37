// Pipelines as text, for people and for tests. docs/architecture.md shows one.
#ifndef FOLDC_CODEGEN_IR_PRINT_H_
#define FOLDC_CODEGEN_IR_PRINT_H_

#include <string>

#include "codegen/ir/pipeline.h"

namespace foldc {

// The fields that are in use, and then the stages.
std::string PipelineText(const Pipeline& pipeline);
std::string StageText(const Pipeline& pipeline, const Stage& stage);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_PRINT_H_
