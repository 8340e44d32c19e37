// The passes over a pipeline, by name and in their order.
#ifndef FOLDC_CODEGEN_TRANSFORM_PASSES_H_
#define FOLDC_CODEGEN_TRANSFORM_PASSES_H_

#include <string_view>

#include "codegen/codegen.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

struct PipelinePass {
  // With CodegenOptions and, if the pass needs one, the Target.
  using Run = void (*)(Pipeline&, const CodegenOptions&, const Target*);

  std::string_view name;
  std::string_view summary;
  Run run;
  bool needs_target = false;
  bool is_required = false;  // It cannot be skipped.
};
absl::Span<const PipelinePass> PipelinePasses();

// The last in that table work on tasks, so select/ and schedule/ run them.
inline constexpr std::string_view kFuseNorms = "fuse_norms";
inline constexpr std::string_view kLoopInKernels = "loop_in_kernels";
inline constexpr std::string_view kShareLaunches = "share_launches";
inline constexpr std::string_view kMergeTinyLaunches = "merge_tiny_launches";
inline constexpr std::string_view kChainLaunches = "chain_launches";
inline constexpr std::string_view kDeferReads = "defer_reads";

// Runs the passes that are the same for every target or, given a `target`, then the others.
// Verifies the result and, if `options` say so, each pass's. Returns why stages stayed apart.
absl::StatusOr<std::vector<StageRemark>> RunPipelinePasses(Pipeline& pipeline,
                                                           const CodegenOptions& options,
                                                           const Target* target);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_PASSES_H_
