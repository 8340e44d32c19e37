#ifndef FOLDC_PASSES_LOWER_SQUEEZE_H_
#define FOLDC_PASSES_LOWER_SQUEEZE_H_

#include "compiler/rewrite/rewriter.h"

namespace foldc {

// A Squeeze without axes, of free sizes => an If for each of them, whose branches name the axes.
bool BranchOnSqueezedSizes(Node& node, Rewriter& rewriter);

}  // namespace foldc

#endif  // FOLDC_PASSES_LOWER_SQUEEZE_H_
