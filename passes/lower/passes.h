#ifndef FOLDC_PASSES_LOWER_PASSES_H_
#define FOLDC_PASSES_LOWER_PASSES_H_

#include "compiler/rewrite/rewriter.h"
#include "passes/lower/lower.h"

namespace foldc {

// The Rewriter::State that says which operators need no body.
struct DeviceKernels {
  HasKernel has_kernel = nullptr;
};

// Replaces a node by foldc's definition of its operator, or by ONNX's function body.
bool ExpandDefinition(Node& node, Rewriter& rewriter);
bool RequireValidBranch(Node& node, Rewriter& rewriter);
bool RequireNoTurn(Node& node, Rewriter& rewriter);
bool SettleRequirement(Node& node, Rewriter& rewriter);
bool ContinueInBranches(Node& node, Rewriter& rewriter);
bool StackSequence(Node& node, Rewriter& rewriter);
bool IndexSlices(Node& node, Rewriter& rewriter);
bool ComputeSizesInIntegers(Node& node, Rewriter& rewriter);
bool ReadUnknownSizes(Node& node, Rewriter& rewriter);
bool ShareReadSizes(Node& node, Rewriter& rewriter);
bool SelectBranches(Node& node, Rewriter& rewriter);
// For a Loop that has a constant limit, and a condition that depends on data.
bool UnrollWithMasks(Node& node, Rewriter& rewriter);
bool RequantizeInConcat(Node& node, Rewriter& rewriter);
bool LowerBatchNorm(Node& node, Rewriter& rewriter);
bool MergeSiblingProducts(Node& node, Rewriter& rewriter);

// Why the node surely fails if it runs. OK if it may not.
absl::Status FaultOf(const Node& node);
// Erases a node that has no outputs, and so would stay for its effect. Leaves others alone.
void Discard(Node& node, Rewriter& rewriter);

}  // namespace foldc

#endif  // FOLDC_PASSES_LOWER_PASSES_H_
