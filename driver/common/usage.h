#ifndef FOLDC_DRIVER_COMMON_USAGE_H_
#define FOLDC_DRIVER_COMMON_USAGE_H_

#include "compiler/base/status.h"

namespace foldc {

// The request is at fault, not the model: the program exits with 2.
template <typename... Parts>
absl::Status BadUsage(const Parts&... cause) {
  return absl::FailedPreconditionError(absl::StrCat(cause...));
}

inline bool IsBadUsage(const absl::Status& status) { return absl::IsFailedPrecondition(status); }

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_USAGE_H_
