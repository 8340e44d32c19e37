#include "passes/lower/lower.h"

#include <algorithm>

#include "compiler/rewrite/pass_manager.h"
#include "passes/limits.h"
#include "passes/lower/passes.h"
#include "passes/lower/squeeze.h"
#include "passes/optimize.h"

namespace foldc {
namespace {

constexpr auto kLoweringPasses = std::to_array<Pass>({
    {"merge_quantized_products", "Quantised products of one input become one",
     "com.microsoft.MatMulNBits", MergeSiblingProducts},
    {"expand_definitions", "An operator without a kernel becomes its body", "", ExpandDefinition},
    {"require_valid_branch", "An If with an invalid branch becomes a check and the other", "If",
     RequireValidBranch},
    {"require_no_turn", "A Loop with an invalid body becomes a check", "Loop", RequireNoTurn},
    {"settle_requirement", "A check that always holds goes", "Require", SettleRequirement},
    {"branch_on_squeeze", "A Squeeze of whichever sizes are 1 becomes an If on them", "Squeeze",
     BranchOnSqueezedSizes},
    {"continue_in_branches", "What reads a rank that an If decides moves into its branches", "",
     ContinueInBranches},
    {"stack_sequence", "A list that a Loop appends to becomes its stacked output",
     "ConcatFromSequence", StackSequence},
    {"index_slices", "A list of a tensor's slices is read from the tensor",
     "SequenceAt SequenceLength", IndexSlices},
    {"whole_sizes", "Sizes that floats compute exactly become integer arithmetic", "Cast Range",
     ComputeSizesInIntegers},
    {"read_sizes", "The host reads the sizes that inference cannot express",
     "Col2Im ConstantOfShape Expand Pad Range Reshape Resize Slice Split Tile TopK Upsample",
     ReadUnknownSizes},
    {"share_read_sizes", "Each size is read once", "ReadSizes", ShareReadSizes},
    {"select_branches", "If becomes both branches and a Where", "If", SelectBranches},
    {"unroll_with_masks", "A Loop that may stop early runs to its limit", "Loop", UnrollWithMasks},
    {"requantize_in_concat", "A quantised Concat moves integers", "QuantizeLinear",
     RequantizeInConcat},
    {"lower_batch_norm", "BatchNormalization becomes a scale and a shift", "BatchNormalization",
     LowerBatchNorm},
    {"merge_sibling_products", "Products of one input become one", "Conv Gemm MatMul",
     MergeSiblingProducts},
});

}  // namespace

absl::Status Lower(Model& model, HasKernel has_kernel) {
  // What lowering makes is folded and simplified like the rest.
  std::vector<Pass> passes(DevicePasses().begin(), DevicePasses().end());
  passes.insert(passes.end(), kLoweringPasses.begin(), kLoweringPasses.end());
  const auto prepare = [&](Rewriter& rewriter) {
    SetDeviceLimits(rewriter);
    rewriter.State<DeviceKernels>() = {has_kernel};
  };
  return RunPasses(model, passes, {.prepare = prepare});
}

}  // namespace foldc
