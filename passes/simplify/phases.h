#ifndef FOLDC_PASSES_SIMPLIFY_PHASES_H_
#define FOLDC_PASSES_SIMPLIFY_PHASES_H_

#include "compiler/rewrite/rewriter.h"

namespace foldc {

// Whether the node's result is summed up into the argument of a sine, as a vocoder sums frequencies
// into a phase. The last bit of such a sum is a sizeable angle, so its rounding must not change.
bool FeedsPhase(const Node& node, Rewriter& rewriter);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_PHASES_H_
