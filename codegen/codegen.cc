#include "codegen/codegen.h"

#include <algorithm>

#include "codegen/ops/translate.h"
#include "codegen/schedule/schedule.h"
#include "codegen/schedule/signature.h"
#include "codegen/schedule/trials.h"
#include "codegen/transform/in_place.h"
#include "codegen/transform/passes.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

// A copy, unless nothing else will need them.
std::vector<Pipeline> Taken(std::vector<Pipeline>& pipelines, bool is_last_use) {
  return is_last_use ? std::exchange(pipelines, {}) : pipelines;
}

absl::StatusOr<CompiledModel> Generate(absl::Span<const Graph* const> graphs,
                                       const CodegenOptions& options) {
  const ExprArena arena;
  CompiledModel compiled;
  std::vector<Pipeline> pipelines;
  std::vector<SizeTable> sizes;
  std::vector<std::vector<Requirement>> requirements;
  for (const Graph* graph : graphs) {
    ChooseTypicalSizes(*graph, options);
    const bool rounds = options.precision != Precision::kFp32;
    const PrecisionPlan plan = rounds ? PlanPrecision(*graph, options.fp32_nodes) : PrecisionPlan();
    if (options.precision == Precision::kFp16 && graph == graphs[0]) {
      compiled.precision = AccountOf(*graph, plan);
    }
    FOLDC_ASSIGN_OR_RETURN(Pipeline pipeline, Translate(*graph, rounds ? &plan : nullptr));
    sizes.emplace_back(InputShapes(*graph), pipeline);
    requirements.push_back(pipeline.requirements());
    pipelines.push_back(std::move(pipeline));
  }
  compiled.plan.state = options.state;
  if (std::ranges::count(options.skipped_passes, kUpdateInPlace) == 0)
    ChooseInPlace(pipelines, absl::MakeSpan(compiled.plan.state));
  WeightStore weights;
  std::map<Storage, std::vector<Pipeline>> fused;  // Targets that store alike share this work.
  const auto storage_of = [&](const Target& target) {
    return target.storage == Storage::kImage ? target.storage : options.storage;
  };
  for (const Target& target : options.targets) {
    CodegenOptions own = options;
    own.storage = storage_of(target);
    own.state = compiled.plan.state;
    const auto [entry, is_new] = fused.try_emplace(own.storage);
    std::vector<Pipeline>& common = entry->second;
    const auto is_served = [&](const Target& each) { return fused.contains(storage_of(each)); };
    if (is_new) common = Taken(pipelines, std::ranges::all_of(options.targets, is_served));
    for (size_t i = 0; is_new && i < common.size(); ++i) {
      FOLDC_ASSIGN_OR_RETURN(std::vector<StageRemark> remarks,
                             RunPipelinePasses(common[i], own, nullptr));
      if (fused.size() > 1) continue;
      requirements[i] = common[i].requirements();
      sizes[i].AddRoomForState(common[i]);
      if (i == 0) compiled.remarks = std::move(remarks);
    }
    std::vector<Pipeline> finished = Taken(common, &target == &options.targets.back());
    for (Pipeline& pipeline : finished) {
      FOLDC_RETURN_IF_ERROR(RunPipelinePasses(pipeline, own, &target).status());
    }
    if (own.trial_rounds > 0)
      AddTrials(finished, absl::MakeSpan(sizes), target, own, weights, compiled);
    AddSchedule(std::move(finished), absl::MakeSpan(sizes), target, own, weights, compiled);
  }
  for (size_t i = 0; i < graphs.size(); ++i) {
    compiled.plan.signatures.push_back(SignatureOf(*graphs[i], requirements[i], options, sizes[i]));
  }
  compiled.weights = weights.weights();
  for (const Bytes& weight : compiled.weights) compiled.plan.weight_bytes.push_back(weight.size());
  return compiled;
}

}  // namespace

absl::StatusOr<CompiledModel> BuildPlan(absl::Span<const Graph* const> graphs,
                                        const CodegenOptions& options) {
  try {
    return Generate(graphs, options);
  } catch (const SizeTooComplex&) {
    return WithRemedy(Declined("its sizes depend on its free dimensions in too complex a way"),
                      "pin some of them with --dim NAME=N");
  }
}

}  // namespace foldc
