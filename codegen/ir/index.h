// Index arithmetic. Every builder simplifies with the operands' ranges, so that a reshape and its
// inverse cancel, needless bounds checks vanish and neighbouring addresses differ by a constant.
#ifndef FOLDC_CODEGEN_IR_INDEX_H_
#define FOLDC_CODEGEN_IR_INDEX_H_

#include <optional>
#include <string_view>

#include "codegen/ir/expr.h"

namespace foldc {

// Ranges over [0, extent); the constant 0 if there is no more to it. `name` is its OpenCL C name.
Expr Variable(std::string_view name, int64_t extent);
Expr LoopVariable(std::string_view name, int64_t extent);
// One variable for each axis: prefix0, prefix1, ...
Exprs Variables(std::string_view prefix, IntSpan shape);

inline int64_t ExtentOf(Expr variable) { return variable->max + 1; }
Shape ExtentsOf(ExprSpan variables);
// How many points they span.
inline int64_t CountOf(ExprSpan variables) { return Count(ExtentsOf(variables)); }
// Without those that are the constant 0.
Exprs WithoutConstants(ExprSpan variables);

Expr Dot(ExprSpan indexes, IntSpan coefficients, int64_t constant = 0);
Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, int64_t factor);
// Both round down, also for negative indexes. `divisor` is positive.
Expr operator/(Expr a, int64_t divisor);
Expr operator%(Expr a, int64_t divisor);
Expr Clamp(Expr index, int64_t min, int64_t max);

Expr AtLeast(Expr a, Expr b);
Expr Below(Expr a, Expr b);
Expr Same(Expr a, Expr b);
Expr All(ExprSpan conditions);
Expr InBounds(ExprSpan index, IntSpan shape);

// Between an index for each axis and the row-major position. The outermost axis does not wrap.
Expr Flatten(ExprSpan index, IntSpan shape);
Exprs Unflatten(Expr position, IntSpan shape);

// The constant term of `index`, and the largest number that divides all its other terms (0 if
// none).
int64_t ConstantTerm(Expr index);
int64_t CommonFactor(Expr index);

// `index` as constant + coefficients . variables, if it is that.
std::optional<Ints> AffineCoefficients(Expr index, ExprSpan variables);

// How much `index` grows as `variable` goes from 0 to 1 with all others at 0; nothing if that
// depends on data.
std::optional<int64_t> FirstStep(Expr index, Expr variable);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_INDEX_H_
