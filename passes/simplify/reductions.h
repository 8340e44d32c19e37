// Rewrites of reductions, and of what ends in one.
#ifndef FOLDC_PASSES_SIMPLIFY_REDUCTIONS_H_
#define FOLDC_PASSES_SIMPLIFY_REDUCTIONS_H_

#include "compiler/rewrite/rewriter.h"

namespace foldc {

// Those whose result for one element is that element, and that can be done in stages.
inline constexpr std::string_view kPlainReductions =
    "ReduceSum ReduceMean ReduceProd ReduceMax ReduceMin";

bool RemoveNoOpReduce(Node& node, Rewriter& rewriter);
bool MergeReductions(Node& node, Rewriter& rewriter);
bool RemoveSoftmaxBeforeArgMax(Node& node, Rewriter& rewriter);
bool FuseLogSoftmax(Node& node, Rewriter& rewriter);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_REDUCTIONS_H_
