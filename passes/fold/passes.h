#ifndef FOLDC_PASSES_FOLD_PASSES_H_
#define FOLDC_PASSES_FOLD_PASSES_H_

#include "compiler/rewrite/rewriter.h"

namespace foldc {

// The passes that do ahead of time what does not depend on the inputs' elements, in order.
absl::Span<const Pass> FoldPasses();

// constants.cc
bool FoldConstants(Node& node, Rewriter& rewriter);

// requantize.cc
bool FoldRequantizedConcat(Node& node, Rewriter& rewriter);

// shapes.cc
bool FoldKnownElements(Node& node, Rewriter& rewriter);
bool ShareShapeValues(Node& node, Rewriter& rewriter);
bool FixReshapeTarget(Node& node, Rewriter& rewriter);
bool FixExpandTarget(Node& node, Rewriter& rewriter);
bool FixSliceEnds(Node& node, Rewriter& rewriter);

// control_flow.cc
// Makes the readers of each of the node's outputs read the value in its place.
void ReplaceOutputs(const Node& node, ValueSpan values, Rewriter& rewriter);
bool InlineFunction(Node& node, Rewriter& rewriter);
bool InlineIf(Node& node, Rewriter& rewriter);
bool UnrollLoop(Node& node, Rewriter& rewriter);
bool UnrollScan(Node& node, Rewriter& rewriter);

// sequences.cc
// Joins `parts` along a new axis.
Value* EmitStack(Rewriter& rewriter, ValueSpan parts, int64_t axis);
bool ResolveSequence(Node& node, Rewriter& rewriter);
bool ResolveOptional(Node& node, Rewriter& rewriter);

}  // namespace foldc

#endif  // FOLDC_PASSES_FOLD_PASSES_H_
