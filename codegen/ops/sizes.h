// Operators between tensors and the sizes that the host knows.
#ifndef FOLDC_CODEGEN_OPS_SIZES_H_
#define FOLDC_CODEGEN_OPS_SIZES_H_

#include "codegen/ops/builder.h"

namespace foldc {

inline bool IsReadSizes(const Node& node) {
  return node.op().domain == "foldc" && node.op().type == "ReadSizes";
}

// Fills the node's outputs with the sizes that inference says they hold.
void StoreSizes(StageBuilder& builder);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_SIZES_H_
