// Arithmetic on elements. Half and bfloat16 are computed as float; complex numbers are only moved,
// as integers of their size; narrower types are moved and converted (codes.h).
#ifndef FOLDC_CODEGEN_IR_VALUE_H_
#define FOLDC_CODEGEN_IR_VALUE_H_

#include <string>
#include <string_view>

#include "codegen/ir/expr.h"
#include "compiler/tensor/elements.h"

namespace foldc {

// The type of an expression that holds an element of `type`.
DType ComputeType(DType type);
// Whether kernels do arithmetic on `type`.
bool IsComputable(DType type);
// The OpenCL C type of an expression of `type`.
std::string_view ClType(DType type);

Expr Literal(DType type, double value);
Expr IntegerLiteral(DType type, int64_t value);
inline Expr Zero(DType type) { return IntegerLiteral(type, 0); }
// The least and greatest values, which for floats are infinite.
Expr Lowest(DType type);
Expr Highest(DType type);

// A value that a kernel's template provides under `name`.
Expr Placeholder(std::string_view name, DType type);

// Call(kFloat32, "fmax($0, $1)", {a, b}). The result is converted to `type` as C does.
Expr Call(DType type, std::string pattern, Exprs operands);

// `condition` is an index or a bool. Both sides are evaluated.
Expr Select(Expr condition, Expr if_true, Expr if_false);

// From an index or a value, as ONNX's Cast does; to half or bfloat16 it rounds.
Expr Convert(Expr value, DType type, CastOptions options = {});
// An integer value as an index, clamped to [min, max].
Expr ToIndex(Expr value, int64_t min, int64_t max);

// These take their type from `a`. Max and Min pass NaN on.
Expr Add(Expr a, Expr b);
Expr Subtract(Expr a, Expr b);
Expr Multiply(Expr a, Expr b);
Expr Divide(Expr a, Expr b);  // An integer divided by zero is zero.
Expr Max(Expr a, Expr b);
Expr Min(Expr a, Expr b);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_VALUE_H_
