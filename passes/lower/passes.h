#ifndef FOLDC_PASSES_LOWER_PASSES_H_
#define FOLDC_PASSES_LOWER_PASSES_H_

#include "compiler/rewriter.h"

namespace foldc {

bool LowerBatchNorm(Node& node, Rewriter& rewriter);
bool MergeSiblingProducts(Node& node, Rewriter& rewriter);

}  // namespace foldc

#endif  // FOLDC_PASSES_LOWER_PASSES_H_
