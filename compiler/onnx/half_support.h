#ifndef FOLDC_COMPILER_ONNX_HALF_SUPPORT_H_
#define FOLDC_COMPILER_ONNX_HALF_SUPPORT_H_

#include <vector>

#include "compiler/ir/graph.h"

namespace foldc {

// The float32 inputs to make float16 so that all the node's float32 results become float16, by its
// operator's schema. Empty if no choice does that.
std::vector<int> InputsToHalve(const Node& node);

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_HALF_SUPPORT_H_
