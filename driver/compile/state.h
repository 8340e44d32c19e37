#ifndef FOLDC_DRIVER_COMPILE_STATE_H_
#define FOLDC_DRIVER_COMPILE_STATE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "compiler/ir/graph.h"
#include "runtime/plan/plan.h"

namespace foldc {

// The pairs that `arguments` name, as indexes into the ports of `lowered`, which `graph` became. An
// argument is "INPUT=OUTPUT", or "auto" for the pairs that have the usual names.
absl::StatusOr<std::vector<runtime::StatePair>> ResolveState(
    absl::Span<const std::string> arguments, const Graph& graph, const Graph& lowered);

// Whether each output of the plan's state can become its input.
absl::Status CheckState(const runtime::Plan& plan);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMPILE_STATE_H_
