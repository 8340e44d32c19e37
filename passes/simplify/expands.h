#ifndef FOLDC_PASSES_SIMPLIFY_EXPANDS_H_
#define FOLDC_PASSES_SIMPLIFY_EXPANDS_H_

#include "compiler/rewrite/rewriter.h"

namespace foldc {

// Unsqueeze(Expand(c, shape)) => Expand(c', shape') for a constant c whose expansion is too large
// to fold, and for any change of shape that only adds or drops axes of size 1. Bit-exact.
bool MergeReshapeIntoExpand(Node& node, Rewriter& rewriter);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_EXPANDS_H_
