// Numbers of 8-bit floats, and of the types of 2 and 4 bits. An expression of such a type is a byte
// with the number's *code* in its low bits.
#ifndef FOLDC_CODEGEN_IR_CODES_H_
#define FOLDC_CODEGEN_IR_CODES_H_

#include "absl/functional/function_ref.h"
#include "codegen/ir/expr.h"
#include "compiler/tensor/elements.h"

namespace foldc {

bool IsCoded(DType type);
// Whether a model's tensor has several elements to a byte.
bool IsPacked(DType type);

// A float or an int32.
Expr Decode(Expr code);
// As ONNX's Cast does. `value` is computable.
Expr Encode(Expr value, DType type, CastOptions options);

// Element `position` of a packed tensor that is read in `unit`s, and byte `byte` of one.
Expr UnpackedCode(DType type, Expr position, absl::FunctionRef<Expr(Expr)> unit_at,
                  DType unit = DType::kUint8);
Expr PackedByte(DType type, Expr byte, absl::FunctionRef<Expr(Expr)> code_at);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_CODES_H_
