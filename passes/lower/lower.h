// From plain ONNX to the operators that code generation has stages for.
#ifndef FOLDC_PASSES_LOWER_LOWER_H_
#define FOLDC_PASSES_LOWER_LOWER_H_

#include "compiler/ir/model.h"

namespace foldc {

// Whether code generation has stages for an operator, which then needs no body.
using HasKernel = bool (*)(const OpName& op);

// `model` is optimised for the device. Afterwards each size is a number, or follows from the
// inputs' named axes, the results of foldc.ReadSizes nodes and those of If, Loop and Scan. What
// cannot be lowered stays, for BuildPlan to refuse.
absl::Status Lower(Model& model, HasKernel has_kernel);

}  // namespace foldc

#endif  // FOLDC_PASSES_LOWER_LOWER_H_
