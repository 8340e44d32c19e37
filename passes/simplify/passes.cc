#include "passes/simplify/passes.h"

#include "passes/limits.h"
#include "passes/simplify/expands.h"
#include "passes/simplify/fusions.h"
#include "passes/simplify/phases.h"
#include "passes/simplify/reductions.h"
#include "passes/simplify/rewrites.h"
#include "passes/simplify/standard_fusions.h"

namespace foldc {
namespace {

template <int kOpset, bool (*kFuse)(Node&, Rewriter&)>
bool Since(Node& node, Rewriter& rewriter) {
  return (!LimitsOf(rewriter).keeps_opset || rewriter.model().OpsetOf() >= kOpset) &&
         kFuse(node, rewriter);
}

// For a pass that changes rounding.
template <bool (*kApply)(Node&, Rewriter&)>
bool Rounding(Node& node, Rewriter& rewriter) {
  return !(LimitsOf(rewriter).keeps_phases && FeedsPhase(node, rewriter)) && kApply(node, rewriter);
}

constexpr bool kOnlyForFiles = true;
constexpr std::string_view kReshapes = "Reshape Flatten Squeeze Unsqueeze Transpose Expand Gather";

// Removals come first, so that the patterns after them see no clutter, and duplicates last, so that
// weights become shared only after they have been rewritten.
constexpr Pass kPasses[] = {
    {"remove_identity", "Removes Identity", "Identity", RemoveIdentity},
    {"remove_dropout", "Removes Dropout outside training", "Dropout", RemoveDropout},
    {"remove_noop_cast", "Removes a cast to the same type, and makes CastLike a Cast",
     "Cast CastLike", RemoveNoOpCast},
    {"remove_noop_reshape", "Removes a change of shape that keeps the shape",
     "Reshape Flatten Squeeze Unsqueeze Expand Tile", RemoveNoOpReshape},
    {"remove_noop_slice", "Removes a Slice that takes everything", "Slice", RemoveNoOpSlice},
    {"remove_noop_gather", "Removes a Gather that takes everything in order", "Gather",
     RemoveNoOpGather},
    {"remove_noop_pad", "Removes a Pad that adds nothing", "Pad", RemoveNoOpPad},
    {"remove_noop_pool", "Removes a pool over single elements", "MaxPool AveragePool",
     RemoveNoOpPool},
    {"remove_noop_resize", "Removes a Resize by a factor of 1", "Resize", RemoveNoOpResize},
    {"remove_noop_reduce", "Removes a reduction over axes of size 1", kPlainReductions,
     RemoveNoOpReduce},
    {"remove_softmax_before_argmax", "Removes a softmax that only an ArgMax reads", "ArgMax",
     RemoveSoftmaxBeforeArgMax},
    {"remove_lone_operand", "Removes a Concat, Split, sum or extremum of one part",
     "Concat Split Sum Mean Min Max", RemoveLoneOperand},
    {"remove_neutral_operand", "Removes x + 0, x * 1 and their kin",
     "Add Sub Mul Div Pow And Or Xor", RemoveNeutralOperand},
    {"remove_repeated_unary", "Removes a second Relu, Abs or rounding, and a double negation",
     "Neg Not BitwiseNot Relu Abs Sign Floor Ceil Round", RemoveRepeatedUnary},
    {"remove_expand_before_broadcast", "Leaves an Expand's work to the reader's own broadcasting",
     "Add Sub Mul Div And Or Xor Equal Less LessOrEqual Greater GreaterOrEqual Where",
     RemoveExpandBeforeBroadcast},
    {"simplify_where", "Removes a Where that is decided, and a Not before one", "Where",
     SimplifyWhere},

    {"convert_concat_v2", "Makes TensorFlow's ConcatV2 a Concat", "ConcatV2", ConvertConcatV2},
    {"remove_empty_concat_inputs", "Drops the inputs of a Concat that are empty along its axis",
     "Concat", RemoveEmptyConcatInputs},
    {"flatten_concats", "Merges nested Concats along one axis", "Concat", FlattenConcats},
    {"merge_concat_constants", "Joins adjacent constant inputs of a Concat", "Concat",
     MergeConcatConstants},
    {"cancel_split_concat", "Reads a value in place of its rejoined pieces", "Concat",
     CancelSplitThenConcat},
    {"cancel_concat_split", "Reads a Concat's inputs in place of the Split that restores them",
     "Split", CancelConcatThenSplit},
    {"pick_concat_part", "Slices or gathers from the one input of a Concat that is needed",
     "Slice Gather", PickConcatPart},

    {"merge_casts", "Skips a Cast that loses nothing before another", "Cast", MergeCasts},
    {"merge_transposes", "Merges Transposes, and removes one that moves nothing", "Transpose",
     MergeTransposes},
    {"merge_reshapes", "Merges a chain of nodes that only change the shape", kReshapes,
     MergeReshapes},
    {"merge_reshapes_around_elementwise", "Merges reshapes across elementwise operators", kReshapes,
     MergeReshapesAroundElementwise},
    {"merge_reshape_into_reduce", "Lets a reduction keep or drop its axes itself", kReshapes,
     MergeReshapeIntoReduce},
    {"merge_reshape_into_transpose", "Lets a Transpose move axes of size 1 itself",
     "Reshape Transpose", MergeReshapeIntoTranspose},
    {"merge_reshape_into_expand", "Lets the Expand of a constant add axes of size 1 itself",
     "Reshape Flatten Squeeze Unsqueeze", MergeReshapeIntoExpand},
    {"cancel_transposes", "Moves Transposes through elementwise operators to where they cancel",
     "Transpose Concat Add Sub Mul Div", CancelTransposes},
    {"merge_slices", "Merges a Slice of a Slice", "Slice", MergeSlices},
    {"merge_slices_into_split", "Makes one Split of Slices that share out an axis", "Slice",
     MergeSlicesIntoSplit},
    {"merge_pads", "Merges Pads of one value", "Pad", MergePads},
    {"merge_reductions", "Merges two reductions of one kind", kPlainReductions,
     Rounding<MergeReductions>},
    {"merge_clips", "Merges Relu and Clip into one Clip", "Relu Clip", MergeClips},

    {"fuse_pad_into_conv", "Moves zero padding into a Conv", "Conv", FusePadIntoConv},
    {"fuse_pad_into_pool", "Moves padding into a pool", "MaxPool AveragePool",
     Rounding<FusePadIntoPool>},
    {"fuse_batch_norm", "Moves a BatchNormalization into the layer before it", "BatchNormalization",
     Rounding<FuseBatchNorm>},
    {"fuse_bias", "Moves a constant addend into the bias of the layer before it", "Add Sub",
     Rounding<FuseBias>},
    {"fuse_scale", "Moves a constant factor into the weights of the layer before it", "Mul Div",
     Rounding<FuseScale>},
    {"fuse_input_scale", "Moves a constant factor into the weights of the Conv after it", "Conv",
     Rounding<FuseInputScale>},
    {"fuse_matmul_add", "Makes a Gemm of a product of matrices and an Add", "Add",
     Rounding<FuseMatMulAdd>},
    {"fuse_projections", "Makes Gemms of the reshaped products of one batch of matrices", "Reshape",
     Rounding<FuseProjections>, kOnlyForFiles},
    {"fuse_transpose_into_gemm", "Lets a Gemm transpose its operands itself", "Gemm MatMul",
     Rounding<FuseTransposeIntoGemm>},
    {"fuse_gelu", "Makes a Gelu of its formula, from opset 20", "Mul Div",
     Rounding<Since<kGeluOpset, FuseGelu>>},
    {"fuse_hard_sigmoid", "Makes a HardSigmoid of its formula", "Mul Div",
     Rounding<FuseHardSigmoid>},
    {"fuse_hard_swish", "Makes a HardSwish of its formula, from opset 14", "Mul",
     Rounding<Since<kHardSwishOpset, FuseHardSwish>>},
    {"fuse_layer_norm", "Makes a LayerNormalization of its formula, from opset 17", "Mul Div Add",
     Rounding<Since<kLayerNormOpset, FuseLayerNorm>>},
    {"fuse_log_softmax", "Makes a LogSoftmax of its formula", "Log", Rounding<FuseLogSoftmax>,
     kOnlyForFiles},
    {"fuse_lp_norm", "Makes an LpNormalization of its formula", "Div", Rounding<FuseLpNorm>,
     kOnlyForFiles},
    {"fuse_group_norm", "Makes a GroupNormalization of its formula, from opset 21", "Add",
     Rounding<Since<kGroupNormOpset, FuseGroupNorm>>, kOnlyForFiles},
    {"fuse_rms_norm", "Makes an RMSNormalization of its formula, from opset 23", "Mul Div",
     Rounding<Since<kTransformerOpset, FuseRmsNorm>>},
    {"fuse_rotary_embedding", "Makes a RotaryEmbedding of its formula, from opset 23", "Add",
     Rounding<Since<kTransformerOpset, FuseRotaryEmbedding>>, kOnlyForFiles},
    {"fuse_attention", "Makes an Attention of its formula, from opset 23", "MatMul",
     Rounding<Since<kTransformerOpset, FuseAttention>>, kOnlyForFiles},
    {"merge_constant_operands", "Merges two constant factors, or two integer addends",
     "Add Sub Mul Div", Rounding<MergeConstantOperands>},
    {"merge_reciprocal", "Makes x * (1 / y) a division", "Mul", Rounding<MergeReciprocal>},

    {"replace_invalid_branch", "Makes a branch that cannot run with these shapes one that loads",
     "If", ReplaceInvalidBranch, kOnlyForFiles},
    {"merge_duplicate_constants", "Stores equal constants once", "", MergeDuplicateConstants},
    {"merge_duplicate_nodes", "Computes common subexpressions once", "", MergeDuplicateNodes},
};

}  // namespace

absl::Span<const Pass> SimplifyPasses() { return kPasses; }

}  // namespace foldc
