#ifndef FOLDC_COMPILER_ONNX_FLOAT_ATTRIBUTES_H_
#define FOLDC_COMPILER_ONNX_FLOAT_ATTRIBUTES_H_

#include <string>
#include <utility>
#include <vector>

#include "compiler/ir/graph.h"

namespace foldc {

// The float attributes in the operator's schema with their defaults, in alphabetical order.
std::vector<std::pair<std::string, float>> FloatAttributes(const OpName& op);

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_FLOAT_ATTRIBUTES_H_
