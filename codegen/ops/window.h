#ifndef FOLDC_CODEGEN_OPS_WINDOW_H_
#define FOLDC_CODEGEN_OPS_WINDOW_H_

#include "codegen/ir/expr.h"
#include "compiler/ops/window.h"

namespace foldc {

// The input index [image, channel, spatial...] that `tap` of the window at `position` covers.
Exprs TapIndex(const Window& window, Expr image, Expr channel, ExprSpan position, ExprSpan tap);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_WINDOW_H_
