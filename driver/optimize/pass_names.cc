#include "driver/optimize/pass_names.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_split.h"
#include "passes/fold/passes.h"
#include "passes/optimize.h"
#include "passes/simplify/passes.h"

namespace foldc {
namespace {

struct Alias {
  std::string_view names;
  std::string_view prefixes;  // Of the passes' names.
};

constexpr auto kAliases = std::to_array<Alias>({
    {"shapes eliminate_shape_op eliminate_shape_gather eliminate_slice_after_shape",
     "fold_shapes share_shapes constant_"},
    {"fuse_concat_into_reshape FusionConcatReshape EliminationReshapeAs", "constant_reshape"},
    {"constant_folding", "fold"},
    {"graph_fusion", "fuse_"},
    {"eliminate_if_with_const_cond", "inline_if"},
    {"eliminate_common_subexpression subexpression_elimination",
     "merge_duplicate_nodes share_shapes"},
    {"eliminate_duplicate_initializer weight_tying", "merge_duplicate_constants"},
    {"eliminate_identity", "remove_identity"},
    {"eliminate_nop_dropout", "remove_dropout"},
    {"eliminate_nop_cast", "remove_noop_cast"},
    {"eliminate_nop_expand eliminate_nop_flatten eliminate_nop_reshape", "remove_noop_reshape"},
    {"eliminate_nop_pad", "remove_noop_pad"},
    {"eliminate_nop_concat eliminate_nop_split", "remove_lone_operand"},
    {"eliminate_nop_with_unit", "remove_neutral_operand"},
    {"eliminate_consecutive_idempotent_ops", "remove_repeated_unary"},
    {"eliminate_reshape_around_elementwise", "merge_reshapes_around_elementwise"},
    {"rewrite_where", "simplify_where"},
    {"fuse_consecutive_concats EliminationConcat", "flatten_concats"},
    {"fuse_consecutive_slices EliminationSlice", "merge_slices"},
    {"fuse_consecutive_transposes eliminate_nop_transpose EliminationTranspose",
     "merge_transposes cancel_transposes"},
    {"fuse_consecutive_squeezes fuse_consecutive_unsqueezes fuse_consecutive_squeeze_unsqueeze "
     "EliminationReshape EliminationUnsqueeze",
     "merge_reshapes"},
    {"fuse_consecutive_reduce_unsqueeze FusionReduce", "merge_reshape_into_reduce"},
    {"fuse_consecutive_mul", "merge_constant_operands"},
    {"fuse_bn_into_conv FusionConvBN FusionConvTransposeBN", "fuse_batch_norm"},
    {"fuse_add_bias_into_conv FusionConvAdd FusionConvTransposeAdd FusionGemmAdd", "fuse_bias"},
    {"fuse_mul_into_conv FusionConvMul FusionConvTransposeMul FusionGemmMul", "fuse_scale"},
    {"fuse_preceding_mul_into_conv", "fuse_input_scale"},
    {"fuse_matmul_add_bias_into_gemm FusionGemm", "fuse_matmul_add"},
    {"fuse_consecutive_log_softmax", "fuse_log_softmax"},
    {"fuse_consecutive_reduce", "merge_reductions"},
    {"eliminate_nop_monotone_argmax", "remove_softmax_before_argmax"},
    {"FusionPadConv", "fuse_pad_into_conv"},
    {"FusionGelu", "fuse_gelu"},
});

std::vector<std::string> NamesOf(absl::Span<const Pass> passes, std::string_view prefixes = "") {
  std::vector<std::string> names;
  for (const std::string_view prefix : absl::StrSplit(prefixes, ' ')) {
    for (const Pass& pass : passes) {
      if (pass.name.starts_with(prefix)) names.emplace_back(pass.name);
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> PassesNamed(std::string_view name) {
  if (std::ranges::count(OptimizePasses(), name, &Pass::name) > 0) return {std::string(name)};
  if (name == "folding") return NamesOf(FoldPasses());
  if (name == "simplify") return NamesOf(SimplifyPasses());
  for (const Alias& alias : kAliases) {
    const std::vector<std::string_view> names = absl::StrSplit(alias.names, ' ');
    if (std::ranges::count(names, name) > 0) return NamesOf(OptimizePasses(), alias.prefixes);
  }
  return {};
}

}  // namespace foldc
