// The functions behind SimplifyPasses(), by source file. passes.cc says what each one does.
#ifndef FOLDC_PASSES_SIMPLIFY_REWRITES_H_
#define FOLDC_PASSES_SIMPLIFY_REWRITES_H_

#include "compiler/rewrite/rewriter.h"

namespace foldc {

// no_ops.cc
bool RemoveIdentity(Node& node, Rewriter& rewriter);
bool RemoveDropout(Node& node, Rewriter& rewriter);
bool RemoveNoOpReshape(Node& node, Rewriter& rewriter);
bool RemoveNoOpSlice(Node& node, Rewriter& rewriter);
bool RemoveNoOpGather(Node& node, Rewriter& rewriter);
bool RemoveNoOpPad(Node& node, Rewriter& rewriter);
bool RemoveNoOpPool(Node& node, Rewriter& rewriter);
bool RemoveNoOpResize(Node& node, Rewriter& rewriter);
bool RemoveLoneOperand(Node& node, Rewriter& rewriter);

// arithmetic.cc
bool RemoveNeutralOperand(Node& node, Rewriter& rewriter);
bool RemoveRepeatedUnary(Node& node, Rewriter& rewriter);
bool MergeConstantOperands(Node& node, Rewriter& rewriter);
bool MergeReciprocal(Node& node, Rewriter& rewriter);
bool MergeClips(Node& node, Rewriter& rewriter);
bool SimplifyWhere(Node& node, Rewriter& rewriter);
bool RemoveExpandBeforeBroadcast(Node& node, Rewriter& rewriter);

// casts.cc
bool RemoveNoOpCast(Node& node, Rewriter& rewriter);
bool MergeCasts(Node& node, Rewriter& rewriter);

// reshapes.cc
bool MergeReshapes(Node& node, Rewriter& rewriter);
bool MergeReshapesAroundElementwise(Node& node, Rewriter& rewriter);
bool MergeReshapeIntoReduce(Node& node, Rewriter& rewriter);
bool MergeReshapeIntoTranspose(Node& node, Rewriter& rewriter);

// transposes.cc
bool MergeTransposes(Node& node, Rewriter& rewriter);
bool CancelTransposes(Node& node, Rewriter& rewriter);

// slices.cc
bool MergeSlices(Node& node, Rewriter& rewriter);
bool MergeSlicesIntoSplit(Node& node, Rewriter& rewriter);

// concats.cc
bool ConvertConcatV2(Node& node, Rewriter& rewriter);
bool RemoveEmptyConcatInputs(Node& node, Rewriter& rewriter);
// Whether FlattenConcats will move the parts of `node` into its reader.
bool IsInnerConcat(const Node& node, const Rewriter& rewriter);
bool FlattenConcats(Node& node, Rewriter& rewriter);
bool MergeConcatConstants(Node& node, Rewriter& rewriter);

// split_concat.cc
bool CancelSplitThenConcat(Node& node, Rewriter& rewriter);
bool CancelConcatThenSplit(Node& node, Rewriter& rewriter);
bool PickConcatPart(Node& node, Rewriter& rewriter);

// pads.cc
bool MergePads(Node& node, Rewriter& rewriter);
bool FusePadIntoConv(Node& node, Rewriter& rewriter);
bool FusePadIntoPool(Node& node, Rewriter& rewriter);

// channel_affine.cc
bool FuseBatchNorm(Node& node, Rewriter& rewriter);
bool FuseBias(Node& node, Rewriter& rewriter);
bool FuseScale(Node& node, Rewriter& rewriter);
bool FuseInputScale(Node& node, Rewriter& rewriter);

// gemm.cc
bool FuseMatMulAdd(Node& node, Rewriter& rewriter);
bool FuseProjections(Node& node, Rewriter& rewriter);
bool FuseTransposeIntoGemm(Node& node, Rewriter& rewriter);

// branches.cc
bool ReplaceInvalidBranch(Node& node, Rewriter& rewriter);

// duplicates.cc
bool MergeDuplicateConstants(Node& node, Rewriter& rewriter);
bool MergeDuplicateNodes(Node& node, Rewriter& rewriter);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_REWRITES_H_
