// GEMMs of 8-bit integers multiply the bytes as they lie in memory.
#ifndef FOLDC_CODEGEN_TRANSFORM_BYTE_PRODUCTS_H_
#define FOLDC_CODEGEN_TRANSFORM_BYTE_PRODUCTS_H_

#include "codegen/codegen.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// Where both operands are bytes less a zero point, perhaps times a scale, and the right one is
// constant, zero points and scales move to the epilogue. The right operand becomes signed.
void MultiplyBytes(Pipeline& pipeline, const CodegenOptions& options);

// Four depths of those become one, whose operands are words and whose product is a dot product. The
// right one is then a uint32, and the left a uint32 or an int32 as its bytes are.
void PackBytesInWords(Pipeline& pipeline);

inline bool MultipliesWords(const Contraction& product) {
  return product.result->type == DType::kInt32 && product.b->type == DType::kUint32;
}

// The word of four `bytes`, which are its operands.
Expr WordOf(Exprs bytes);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_BYTE_PRODUCTS_H_
