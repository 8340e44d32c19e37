#include "codegen/codegen.h"

#include <algorithm>

#include "codegen/ops/translate.h"
#include "codegen/schedule/schedule.h"
#include "codegen/schedule/signature.h"
#include "codegen/transform/passes.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

absl::StatusOr<CompiledModel> Generate(absl::Span<const Graph* const> graphs,
                                       const CodegenOptions& options) {
  const ExprArena arena;
  CompiledModel compiled;
  std::vector<Pipeline> pipelines;
  std::vector<SizeTable> sizes;
  for (const Graph* graph : graphs) {
    ChooseTypicalSizes(*graph, options);
    const bool rounds = options.precision != Precision::kFp32;
    const PrecisionPlan plan = rounds ? PlanPrecision(*graph, options.fp32_nodes) : PrecisionPlan();
    if (options.precision == Precision::kFp16 && graph == graphs[0]) {
      compiled.precision = AccountOf(*graph, plan);
    }
    FOLDC_ASSIGN_OR_RETURN(Pipeline pipeline, Translate(*graph, rounds ? &plan : nullptr));
    sizes.emplace_back(InputShapes(*graph), pipeline);
    pipelines.push_back(std::move(pipeline));
  }
  WeightStore weights;
  std::map<Storage, std::vector<Pipeline>> fused;  // Targets that store alike share this work.
  const auto storage_of = [&](const Target& target) {
    return target.storage == Storage::kImage ? target.storage : options.storage;
  };
  for (const Target& target : options.targets) {
    CodegenOptions own = options;
    own.storage = storage_of(target);
    if (!fused.contains(own.storage)) {
      std::vector<Pipeline>& common = fused[own.storage] = pipelines;
      const auto is_served = [&](const Target& each) { return fused.contains(storage_of(each)); };
      if (std::ranges::all_of(options.targets, is_served)) pipelines.clear();
      for (Pipeline& pipeline : common) {
        FOLDC_ASSIGN_OR_RETURN(std::vector<StageRemark> remarks,
                               RunPipelinePasses(pipeline, own, nullptr));
        if (fused.size() == 1 && &pipeline == common.data()) compiled.remarks = std::move(remarks);
      }
    }
    std::vector<Pipeline> finished = fused[own.storage];
    for (Pipeline& pipeline : finished) {
      FOLDC_RETURN_IF_ERROR(RunPipelinePasses(pipeline, own, &target).status());
    }
    AddSchedule(std::move(finished), absl::MakeSpan(sizes), target, own, weights, compiled);
  }
  for (size_t i = 0; i < graphs.size(); ++i) {
    const Pipeline& checked = fused.empty() ? pipelines[i] : fused.begin()->second[i];
    compiled.plan.signatures.push_back(
        SignatureOf(*graphs[i], checked.requirements(), options, sizes[i]));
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
