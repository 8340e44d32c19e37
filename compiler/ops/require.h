// foldc.Require, which lowering leaves in the place of code that cannot run. It has no output. Its
// input is one bool, and the model fails with its attribute `message` unless that is true.
#ifndef FOLDC_COMPILER_OPS_REQUIRE_H_
#define FOLDC_COMPILER_OPS_REQUIRE_H_

#include <string_view>

#include "compiler/ir/graph.h"

namespace foldc {

inline OpName RequireOp() { return {.type = "Require", .domain = "foldc", .opset = 1}; }

inline bool IsRequire(const Node& node) {
  return node.op().type == "Require" && node.op().domain == "foldc" && node.num_outputs() == 0 &&
         node.input(0) != nullptr;
}

inline std::string_view RequireMessage(const Node& node) {
  return node.attributes().String("message", "");
}

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_REQUIRE_H_
