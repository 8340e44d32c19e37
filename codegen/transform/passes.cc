#include "codegen/transform/passes.h"

#include <algorithm>
#include <array>

#include "codegen/ir/print.h"
#include "codegen/ir/verify.h"
#include "codegen/transform/byte_products.h"
#include "codegen/transform/fusion.h"
#include "codegen/transform/in_place.h"
#include "codegen/transform/layout.h"
#include "codegen/transform/limits.h"
#include "codegen/transform/split_rows.h"
#include "codegen/transform/tables.h"
#include "codegen/transform/widen_groups.h"
#include "codegen/transform/winograd.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

template <void (*kPass)(Pipeline&)>
void Plain(Pipeline& pipeline, const CodegenOptions& /*options*/, const Target* /*target*/) {
  kPass(pipeline);
}

template <void (*kPass)(Pipeline&, Storage)>
void ByStorage(Pipeline& pipeline, const CodegenOptions& options, const Target* /*target*/) {
  kPass(pipeline, options.storage);
}

void InPlace(Pipeline& pipeline, const CodegenOptions& options, const Target* /*target*/) {
  UpdateInPlace(pipeline, options.state);
}

void Bytewise(Pipeline& pipeline, const CodegenOptions& options, const Target* /*target*/) {
  MultiplyBytes(pipeline, options);
}

void Winograd(Pipeline& pipeline, const CodegenOptions& options, const Target* target) {
  // Tensor cores multiply too fast for it to pay.
  if (target->uses_winograd && options.precision == Precision::kFp32 &&
      options.storage == Storage::kBuffer)
    UseWinograd(pipeline, *target);
}

void Widen(Pipeline& pipeline, const CodegenOptions& options, const Target* target) {
  if (target->UsesTensorCores(options.precision)) WidenGroups(pipeline, options);
}

void Narrow(Pipeline& pipeline, const CodegenOptions& options, const Target* target) {
  ChooseNarrowing(pipeline, options.precision, *target);
}

void Images(Pipeline& pipeline, const CodegenOptions& options, const Target* target) {
  if (options.storage == Storage::kImage) ChooseImages(pipeline, *target);
}

void SplitRows(Pipeline& pipeline, const CodegenOptions& /*options*/, const Target* target) {
  SplitLongRows(pipeline, *target);
}

constexpr auto kPasses = std::to_array<PipelinePass>({
    {"translate", "Each node is a stage or a few; those that nothing reads go",
     Plain<RemoveDeadStages>, false, true},
    {kUpdateInPlace, "The output of state lies on its input, and only new rows are written",
     InPlace},
    {"tie_tables", "Lookups read a weight that equals their table, transposed", Plain<TieTables>},
    {"multiply_bytes", "Zero points and scales of a quantised GEMM move to its epilogue", Bytewise},
    {"merge_elementwise", "An elementwise chain becomes one map", Plain<MergeElementwise>},
    {"fuse_attention", "GEMM, softmax and GEMM become one stage", Plain<FuseAttention>},
    {"fuse_epilogues", "A map becomes part of its producer's stores", ByStorage<SinkIntoProducers>},
    {"place_concats", "Producers write into their slice of a concat", ByStorage<PlaceConcats>,
     false, true},
    {"fuse_epilogues", "What follows a concat can now reach its producers",
     ByStorage<SinkIntoProducers>},
    {"fuse_prologues", "Readers compute a cheap map themselves", Plain<InlineIntoReaders>},
    {"pair_columns", "A map of two columns of a GEMM becomes its epilogue", Plain<PairColumns>},
    {"convert_in_concats", "A concat of many parts requantises as it copies",
     Plain<ConvertInConcats>},
    {"choose_layouts", "Each field gets its innermost axis", Plain<ChooseLayouts>, false, true},
    {"pack_bytes", "Such a GEMM takes dot products of four bytes", Plain<PackBytesInWords>},
    {"winograd", "A large 3x3 convolution takes fewer multiplications", Winograd, true},
    {"widen_groups", "Narrow groups of a convolution join, for tensor cores", Widen, true},
    {"narrow", "Fields are held as halves, or rounded for tensor cores", Narrow, true},
    {"choose_images", "Fields become images", Images, true},
    {"split_long_rows", "Many work-groups reduce each of a few long rows", SplitRows, true},
    {kFuseNorms, "A GEMM of few rows normalises them itself", nullptr},
    {kLoopInKernels, "One work-group runs a whole loop of small tasks", nullptr},
    {kShareLaunches, "Short tasks that are independent share a launch", nullptr},
    {kMergeTinyLaunches, "One work-group runs a series of tiny tasks", nullptr},
    {kDeferReads, "Sizes that the data decides stay on the device, within their bounds", nullptr},
    {kChainLaunches, "Short launches that wait for each other become one", nullptr},
});

// Later passes may have fused what an earlier one left, and then its reason is of no interest.
void KeepThoseThatHold(const Pipeline& pipeline, std::vector<StageRemark>& remarks) {
  std::set<std::set<int32_t>> kernels;
  for (StageId id = 0; id < pipeline.num_stages(); ++id) kernels.insert(pipeline.stage(id).origins);
  std::erase_if(remarks,
                [&](const StageRemark& remark) { return !kernels.contains(remark.origins); });
  std::ranges::sort(remarks);
  remarks.erase(std::ranges::unique(remarks).begin(), remarks.end());
}

}  // namespace

absl::Span<const PipelinePass> PipelinePasses() { return kPasses; }

absl::StatusOr<std::vector<StageRemark>> RunPipelinePasses(Pipeline& pipeline,
                                                           const CodegenOptions& options,
                                                           const Target* target) {
  std::vector<StageRemark> remarks;
  for (const PipelinePass& pass : kPasses) {
    if (pass.run == nullptr || pass.needs_target != (target != nullptr)) continue;
    if (std::ranges::count(options.skipped_passes, pass.name) == 0)
      pass.run(pipeline, options, target);
    std::ranges::move(pipeline.TakeRemarks(pass.name), std::back_inserter(remarks));
    if (options.verifies_each_pass)
      FOLDC_RETURN_IF_ERROR(
          WithSubject(VerifyPipeline(pipeline), absl::StrCat("after ", pass.name)));
    if (std::ranges::count(options.dumped_passes, pass.name) > 0)
      options.dump(pass.name, PipelineText(pipeline));
  }
  FOLDC_RETURN_IF_ERROR(VerifyPipeline(pipeline));
  if (target == nullptr) FOLDC_RETURN_IF_ERROR(CheckIndexRanges(pipeline));
  KeepThoseThatHold(pipeline, remarks);
  return remarks;
}

}  // namespace foldc
