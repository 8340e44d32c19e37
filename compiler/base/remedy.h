#ifndef FOLDC_COMPILER_BASE_REMEDY_H_
#define FOLDC_COMPILER_BASE_REMEDY_H_

#include "absl/status/status.h"

namespace foldc {

// For a caller that knows better what the user can do.
absl::Status WithoutRemedy(absl::Status status);

}  // namespace foldc

#endif  // FOLDC_COMPILER_BASE_REMEDY_H_
