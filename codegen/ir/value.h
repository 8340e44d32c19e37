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
inline Expr LiteralLike(Expr other, double value) { return Literal(other->type, value); }
// As OpenCL C.
std::string LiteralText(Expr literal);
// The least and greatest values, which for floats are infinite.
Expr Lowest(DType type);
Expr Highest(DType type);

// A value that a kernel's template provides under `name`.
Expr Placeholder(std::string_view name, DType type);

// The other operands are converted to the first value's type, so Apply(Op::kLess, {x, 0}) works.
Expr Apply(Op op, Exprs operands);
// One of the operations that change the type.
Expr Retyped(Op op, Expr value, DType type);
// For what is too rare to be an Op: Formula(kInt32, "ilogb($0)", {x}). The result is converted to
// `type` as C does. Nothing can look inside, so the caller answers for undefined behaviour.
Expr Formula(DType type, std::string pattern, Exprs operands, int instructions = 1);
// Roughly, on a GPU, and without its operands'.
int InstructionsOf(Expr expr);

// `condition` is an index or a bool. Both sides are evaluated.
Expr Select(Expr condition, Expr if_true, Expr if_false);

// From an index or a value, as ONNX's Cast does; to half or bfloat16 it rounds.
Expr Convert(Expr value, DType type, CastOptions options = {});
// An integer value as an index, clamped to [min, max].
Expr ToIndex(Expr value, const Dim& min, const Dim& max);
// One of the operations that give an index, as it is.
Expr Limited(Op op, Expr value, const Dim& min, const Dim& max);

inline Expr Add(Expr a, Expr b) { return Apply(Op::kAdd, {a, b}); }
inline Expr Subtract(Expr a, Expr b) { return Apply(Op::kSubtract, {a, b}); }
inline Expr Multiply(Expr a, Expr b) { return Apply(Op::kMultiply, {a, b}); }
inline Expr MultiplyAdd(Expr a, Expr b, Expr c) { return Apply(Op::kMultiplyAdd, {a, b, c}); }
inline Expr Divide(Expr a, Expr b) { return Apply(Op::kDivide, {a, b}); }
inline Expr Max(Expr a, Expr b) { return Apply(Op::kMax, {a, b}); }
inline Expr Min(Expr a, Expr b) { return Apply(Op::kMin, {a, b}); }
inline Expr Equal(Expr a, Expr b) { return Apply(Op::kEqual, {a, b}); }
inline Expr Less(Expr a, Expr b) { return Apply(Op::kLess, {a, b}); }
inline Expr LessOrEqual(Expr a, Expr b) { return Apply(Op::kLessOrEqual, {a, b}); }
inline Expr IsNan(Expr x) { return Apply(Op::kNotEqual, {x, x}); }
inline Expr And(Expr a, Expr b) { return Apply(Op::kAnd, {a, b}); }
inline Expr Or(Expr a, Expr b) { return Apply(Op::kOr, {a, b}); }
inline Expr Not(Expr x) { return Apply(Op::kNot, {x}); }
// NaN becomes `low`.
inline Expr Bounded(Expr x, Expr low, Expr high) {
  return Apply(Op::kMinNumber, {Apply(Op::kMaxNumber, {x, low}), high});
}

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_VALUE_H_
