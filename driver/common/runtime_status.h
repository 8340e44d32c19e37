#ifndef FOLDC_DRIVER_COMMON_RUNTIME_STATUS_H_
#define FOLDC_DRIVER_COMMON_RUNTIME_STATUS_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "compiler/base/status.h"
#include "runtime/base/error.h"

namespace foldc {

// Calls into the runtime, which throws.
inline absl::Status Guarded(absl::FunctionRef<void()> work) {
  std::string error;
  return runtime::Guard(error, work) ? absl::OkStatus() : Invalid(error);
}

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_RUNTIME_STATUS_H_
