#include "tests/support/results.h"

#include <stdexcept>

namespace foldc {

std::string ErrorOf(const absl::Status& status) { return status.ok() ? "" : FormatError(status); }

void ThrowIfError(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(FormatError(status));
}

}  // namespace foldc
