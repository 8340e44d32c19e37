#ifndef FOLDC_COMPILER_IR_SORT_H_
#define FOLDC_COMPILER_IR_SORT_H_

#include "compiler/ir/graph.h"

namespace foldc {

// Puts the nodes of `graph` itself in topological order, moving as few as it can. Fails on a cycle
// and names a node in it.
absl::Status SortNodes(Graph& graph);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_SORT_H_
