// Index arithmetic. Every builder simplifies with the operands' ranges, so that a reshape and its
// inverse cancel, needless bounds checks vanish and neighbouring addresses differ by a constant.
#ifndef FOLDC_CODEGEN_IR_INDEX_H_
#define FOLDC_CODEGEN_IR_INDEX_H_

#include <optional>
#include <string_view>

#include "codegen/ir/sizes.h"

namespace foldc {

// Ranges over [0, extent); the constant 0 if there is no more to it. `name` is its OpenCL C name.
Expr Variable(std::string_view name, const Dim& extent);
Expr LoopVariable(std::string_view name, const Dim& extent);
// One variable for each axis: prefix0, prefix1, ...
Exprs Variables(std::string_view prefix, DimSpan shape);

Dim ExtentOf(Expr variable);
Dims ExtentsOf(ExprSpan variables);
// How many points they span.
inline Dim CountOf(ExprSpan variables) { return Count(ExtentsOf(variables)); }
// Without those that are the constant 0.
Exprs WithoutConstants(ExprSpan variables);

Expr Dot(ExprSpan indexes, IntSpan coefficients, int64_t constant = 0);
Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
// A free `factor` is not negative.
Expr operator*(Expr a, const Dim& factor);
// Both round down, also for negative indexes. `divisor` is positive: where a free one can be 0, the
// result must not be used, since its range is then empty.
Expr operator/(Expr a, const Dim& divisor);
Expr operator%(Expr a, const Dim& divisor);
inline Dim DivisorOf(Expr division) {
  return division->operands.size() > 1 ? SizeOf(division->operands[1]) : division->number;
}
Expr Clamp(Expr index, const Dim& min, const Dim& max);

Expr AtLeast(Expr a, Expr b);
Expr Below(Expr a, Expr b);
Expr Same(Expr a, Expr b);
Expr All(ExprSpan conditions);
Expr InBounds(ExprSpan index, DimSpan shape);

Expr Strided(ExprSpan index, DimSpan strides);
// Between an index for each axis and the row-major position. The outermost axis does not wrap.
Expr Flatten(ExprSpan index, DimSpan shape);
Exprs Unflatten(Expr position, DimSpan shape);

// The constant term of `index`, and the largest number that divides all its other terms (0 if
// none).
int64_t ConstantTerm(Expr index);
int64_t CommonFactor(Expr index);

// `offset` + `steps` . variables
struct AffineIndex {
  Dim offset;
  Dims steps;
};
std::optional<AffineIndex> AsAffine(Expr index, ExprSpan variables);

// How much `index` grows as `variable` goes from 0 to 1 with all others at 0; nothing if that
// depends on data. Free sizes count as typical, and as at least 2.
std::optional<int64_t> FirstStep(Expr index, Expr variable);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_INDEX_H_
