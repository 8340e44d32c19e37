#ifndef FOLDC_DRIVER_COMPILE_LAST_POSITION_H_
#define FOLDC_DRIVER_COMPILE_LAST_POSITION_H_

#include <string>

#include "absl/status/statusor.h"
#include "compiler/ir/model.h"

namespace foldc {

// A copy of `model` whose `outputs` have only the last position of their last axis but one. The
// product that gives such an output skips the other positions too.
absl::StatusOr<Model> WithLastPosition(const Model& model, absl::Span<const std::string> outputs);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMPILE_LAST_POSITION_H_
