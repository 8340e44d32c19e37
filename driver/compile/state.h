#ifndef FOLDC_DRIVER_COMPILE_STATE_H_
#define FOLDC_DRIVER_COMPILE_STATE_H_

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "compiler/ir/graph.h"
#include "runtime/plan/plan.h"

namespace foldc {

// Sets the state of the plan of `graph`. An argument is "INPUT=OUTPUT", or "auto" for the pairs
// that have the usual names.
absl::Status DeclareState(absl::Span<const std::string> arguments, const Graph& graph,
                          runtime::Plan& plan);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMPILE_STATE_H_
