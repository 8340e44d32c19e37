#include "codegen/codegen.h"

#include "codegen/ops/translate.h"
#include "codegen/schedule/schedule.h"
#include "codegen/transform/passes.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

std::vector<runtime::Port> PortsOf(const std::vector<Port>& ports, ValueSpan values) {
  std::vector<runtime::Port> result;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Shape shape = ShapeOf(*values[i]);
    result.push_back({.name = ports[i].name,
                      .dtype = static_cast<int>(values[i]->dtype()),
                      .shape = {shape.begin(), shape.end()},
                      .bytes = PayloadBytes(values[i]->dtype(), Count(shape))});
  }
  return result;
}

}  // namespace

absl::StatusOr<CompiledModel> BuildPlan(absl::Span<const Graph* const> graphs,
                                        const CodegenOptions& options) {
  const ExprArena arena;
  CompiledModel compiled;
  std::vector<Pipeline> pipelines;
  for (const Graph* graph : graphs) {
    FOLDC_ASSIGN_OR_RETURN(Pipeline pipeline, Translate(*graph));
    pipelines.push_back(std::move(pipeline));
    compiled.plan.signatures.push_back(
        {.inputs = PortsOf(graph->input_ports(), graph->inputs()),
         .outputs = PortsOf(graph->output_ports(), graph->outputs())});
  }
  WeightStore weights;
  std::map<Storage, std::vector<Pipeline>> fused;  // Targets that store alike share this work.
  for (const Target& target : options.targets) {
    CodegenOptions own = options;
    if (target.storage == Storage::kImage) own.storage = target.storage;
    if (!fused.contains(own.storage)) {
      std::vector<Pipeline>& common = fused[own.storage] = pipelines;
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
    AddSchedule(std::move(finished), target, own, weights, compiled);
  }
  compiled.weights = weights.weights();
  for (const Bytes& weight : compiled.weights) compiled.plan.weight_bytes.push_back(weight.size());
  return compiled;
}

}  // namespace foldc
