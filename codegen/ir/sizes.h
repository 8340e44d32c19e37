// Sizes that each call decides, as Dims. Code asks one of three things of them: arithmetic, which
// Dim does; what holds for every call (==, IsAtLeast, KnownFactor); or, for a heuristic, what is
// Typical.
#ifndef FOLDC_CODEGEN_IR_SIZES_H_
#define FOLDC_CODEGEN_IR_SIZES_H_

#include <optional>

#include "codegen/ir/expr.h"

namespace foldc {

// Thrown, like the std::bad_optional_access of Dim::Fixed, where arithmetic has outgrown a Dim.
using SizeTooComplex = std::bad_optional_access;

// `root` is a named or fresh dim. Those without one count as 100.
void SetTypical(const Dim& root, int64_t size);
// At least 1 unless it is a number.
int64_t Typical(const Dim& size);
Shape Typical(DimSpan shape);

// The largest number that divides it in every call.
int64_t KnownFactor(const Dim& size);
inline int64_t PowerOfTwoDividing(const Dim& size, int64_t limit) {
  return PowerOfTwoDividing(KnownFactor(size), limit);
}
inline bool IsAtLeast(const Dim& a, const Dim& b) { return (a - b).SurelyAtLeast(0); }

// The one number that the arena gives to all that equal `size`.
int64_t NumberOfSize(const Dim& size);
// A kSize, for a symbolic size that is not negative.
Expr SizeAtom(const Dim& size);
// Of a kSize or a constant.
Dim SizeOf(Expr size);

// The range of an index, inclusive. Unknown if it has outgrown a Dim.
Dim Least(Expr index);
Dim Greatest(Expr index);
inline bool IsNeverNegative(Expr index) {
  return index->min >= 0 || (index->is_free && Least(index).SurelyAtLeast(0));
}

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_SIZES_H_
