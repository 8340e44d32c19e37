#ifndef FOLDC_COMPILER_IR_VERIFY_H_
#define FOLDC_COMPILER_IR_VERIFY_H_

#include "compiler/ir/graph.h"

namespace foldc {

// Checks the IR's invariants: use lists are exact, and every value that a node reads is alive and
// defined before it, in its graph or one around it. A failure is a fault in foldc.
absl::Status VerifyGraph(const Graph& graph);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_VERIFY_H_
