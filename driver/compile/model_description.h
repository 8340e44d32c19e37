// What `foldc describe` and a .foldc file say of a model.
#ifndef FOLDC_DRIVER_COMPILE_MODEL_DESCRIPTION_H_
#define FOLDC_DRIVER_COMPILE_MODEL_DESCRIPTION_H_

#include "driver/device/build.h"
#include "runtime/plan/description.h"

namespace foldc {

// With the inputs and outputs that `options` leaves, as they are declared.
absl::StatusOr<runtime::Description> DescribeModel(const Model& model, OptimizeOptions options);

// With the inputs and outputs of `plan`, and the names of the nodes.
runtime::Description DescribeCompiled(const Model& model, const runtime::Plan& plan,
                                      const KernelRequest& kernels);

// Adds what keeps the model from compiling, and whether pinning its free sizes helps.
absl::Status AddRefusals(const Model& model, const OptimizeOptions& options, CodegenOptions codegen,
                         runtime::Description& description, Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMPILE_MODEL_DESCRIPTION_H_
