// What is known of loops ahead of time.
#ifndef FOLDC_COMPILER_INFER_CONTROL_FLOW_H_
#define FOLDC_COMPILER_INFER_CONTROL_FLOW_H_

#include <optional>

#include "compiler/ir/graph.h"

namespace foldc {

// How often a Loop's body runs, if that is known.
std::optional<int64_t> TripCount(const Node& loop);

}  // namespace foldc

#endif  // FOLDC_COMPILER_INFER_CONTROL_FLOW_H_
