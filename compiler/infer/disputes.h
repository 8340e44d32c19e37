#ifndef FOLDC_COMPILER_INFER_DISPUTES_H_
#define FOLDC_COMPILER_INFER_DISPUTES_H_

#include "compiler/ir/graph.h"

namespace foldc {

// Whether ONNX's library infers another size for some pool or Resize than runtimes compute. Its
// checker would then refuse a file that states the true sizes.
bool HasDisputedSize(const Graph& graph);

}  // namespace foldc

#endif  // FOLDC_COMPILER_INFER_DISPUTES_H_
