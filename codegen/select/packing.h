// Laying out a product's weights as its kernel reads them. The runtime does it, at creation.
#ifndef FOLDC_CODEGEN_SELECT_PACKING_H_
#define FOLDC_CODEGEN_SELECT_PACKING_H_

#include "codegen/select/task.h"

namespace foldc {

// The same element as `load`, a part of `product.b`, from a copy in row-major panels of `panel`
// columns. What holds for a run of depths, as a block's scale or a word of codes does, is one row
// of those. It is `load` itself unless that reads a constant without padding or gathering.
Expr PackedInPanels(Expr load, const Contraction& product, int64_t panel, Narrowing narrowing,
                    Selection& selection);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_PACKING_H_
