// ONNX's operator schemas. Each is built when first asked for: building all takes longer than
// optimising a small model.
#ifndef FOLDC_COMPILER_ONNX_SCHEMAS_H_
#define FOLDC_COMPILER_ONNX_SCHEMAS_H_

#include "compiler/ir/graph.h"

namespace onnx {
class OpSchema;
}

namespace foldc {

// Null if ONNX has no such operator in that opset.
const onnx::OpSchema* FindSchema(const OpName& op);

// The opset in which the operator's definition last changed, up to op.opset; 0 if there is none.
int SinceVersion(const OpName& op);

// The newest opset of the standard domain that ONNX's library knows.
int NewestOpset();

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_SCHEMAS_H_
