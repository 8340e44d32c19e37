#ifndef FOLDC_PASSES_SIMPLIFY_PASSES_H_
#define FOLDC_PASSES_SIMPLIFY_PASSES_H_

#include "absl/types/span.h"
#include "compiler/rewrite/rewriter.h"

namespace foldc {

// The rewrites whose result is standard ONNX in the model's opset, in the order to try them.
absl::Span<const Pass> SimplifyPasses();

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_PASSES_H_
