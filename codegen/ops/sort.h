#ifndef FOLDC_CODEGEN_OPS_SORT_H_
#define FOLDC_CODEGEN_OPS_SORT_H_

#include "codegen/ops/builder.h"

namespace foldc {

// A field of `keys` in rising order along `axis`. They are integers, and distinct along it.
FieldId Sorted(StageBuilder& builder, FieldId keys, int axis);

// An int64 that sorts by `first`, an int32, and then by the index `second`.
inline Expr Paired(Expr first, Expr second) {
  return Add(Apply(Op::kShiftLeft, {Convert(first, DType::kInt64), 32}), second);
}
inline Expr FirstOfPair(Expr pair) {
  return Convert(Apply(Op::kShiftRight, {pair, 32}), DType::kInt32);
}
inline Expr SecondOfPair(Expr pair) { return Convert(pair, DType::kInt32); }

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_SORT_H_
