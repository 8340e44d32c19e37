#ifndef FOLDC_TESTS_SUPPORT_RESULTS_H_
#define FOLDC_TESTS_SUPPORT_RESULTS_H_

#include <string>

#include "compiler/base/status.h"

namespace foldc {

// The message that a user would see; empty if there is no error.
std::string ErrorOf(const absl::Status& status);

template <typename T>
std::string ErrorOf(const absl::StatusOr<T>& result) {
  return ErrorOf(result.status());
}

// Fails the test, by an exception that carries the message, unless `result` holds a value.
void ThrowIfError(const absl::Status& status);

template <typename T>
T ValueOf(absl::StatusOr<T> result) {
  ThrowIfError(result.status());
  return *std::move(result);
}

}  // namespace foldc

#endif  // FOLDC_TESTS_SUPPORT_RESULTS_H_
