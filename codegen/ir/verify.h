#ifndef FOLDC_CODEGEN_IR_VERIFY_H_
#define FOLDC_CODEGEN_IR_VERIFY_H_

#include "absl/status/status.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// Checks what pipeline.h promises, the types of all operations, and that a stage uses only its own
// variables. A failure is a fault of foldc, and shows the stage.
absl::Status VerifyPipeline(const Pipeline& pipeline);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_VERIFY_H_
