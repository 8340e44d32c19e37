#ifndef FOLDC_PASSES_PRECISION_CASTS_H_
#define FOLDC_PASSES_PRECISION_CASTS_H_

#include "compiler/ir/model.h"

namespace foldc {

void SetElementType(Value& value, DType type);

// Adds a Cast of `value` just after its definition, and returns the result.
Value* AddCast(Model& model, Value& value, DType type);

}  // namespace foldc

#endif  // FOLDC_PASSES_PRECISION_CASTS_H_
