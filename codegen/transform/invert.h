#ifndef FOLDC_CODEGEN_TRANSFORM_INVERT_H_
#define FOLDC_CODEGEN_TRANSFORM_INVERT_H_

#include <optional>

#include "codegen/ir/pipeline.h"

namespace foldc {

// For an element of a field, at AxesOf(its shape): the point of a map that reads it, if `guard`.
struct Inverse {
  Exprs point;
  Expr guard = 1;
};

// Nothing unless `load` stays inside its field, and reads no element at two points of `axes`.
std::optional<Inverse> InverseOf(const Pipeline& pipeline, Expr load, ExprSpan axes);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_INVERT_H_
