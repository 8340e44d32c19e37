// From plain ONNX to the operators that code generation has stages for.
#ifndef FOLDC_PASSES_LOWER_LOWER_H_
#define FOLDC_PASSES_LOWER_LOWER_H_

#include "compiler/ir/model.h"

namespace foldc {

// `model` is optimised for the device. What cannot be lowered stays, for BuildPlan to refuse.
absl::Status Lower(Model& model);

}  // namespace foldc

#endif  // FOLDC_PASSES_LOWER_LOWER_H_
