// What a user can do about a model that does not compile. Each remedy is tried before it is given.
#ifndef FOLDC_DRIVER_DEVICE_REMEDIES_H_
#define FOLDC_DRIVER_DEVICE_REMEDIES_H_

#include "compiler/ir/model.h"
#include "passes/optimize.h"

namespace foldc {

// If `status` refuses to generate kernels for `loaded` with `options`, adds the --outputs of the
// largest part that compiles, and the CPU evaluator if that takes the model.
absl::Status WithRemedies(absl::Status status, const Model& loaded, const OptimizeOptions& options);

template <typename T>
absl::StatusOr<T> WithRemedies(absl::StatusOr<T> result, const Model& loaded,
                               const OptimizeOptions& options) {
  if (result.ok()) return result;
  return WithRemedies(result.status(), loaded, options);
}

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_REMEDIES_H_
