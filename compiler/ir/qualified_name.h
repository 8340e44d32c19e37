#ifndef FOLDC_COMPILER_IR_QUALIFIED_NAME_H_
#define FOLDC_COMPILER_IR_QUALIFIED_NAME_H_

#include <string>

#include "compiler/ir/graph.h"

namespace foldc {

// How tables and messages spell an operator: "Conv", "com.microsoft.QLinearAdd".
inline std::string QualifiedName(const OpName& op) {
  return op.domain.empty() ? op.type : op.domain + "." + op.type;
}

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_QUALIFIED_NAME_H_
