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
    FOLDC_ASSIGN_OR_RETURN(std::vector<StageRemark> remarks,
                           RunPipelinePasses(pipeline, options, nullptr));
    if (pipelines.empty()) compiled.remarks = std::move(remarks);
    pipelines.push_back(std::move(pipeline));
    compiled.plan.signatures.push_back(
        {.inputs = PortsOf(graph->input_ports(), graph->inputs()),
         .outputs = PortsOf(graph->output_ports(), graph->outputs())});
  }
  WeightStore weights;
  for (const Target& target : options.targets) {
    std::vector<Pipeline> own = pipelines;
    for (Pipeline& pipeline : own) {
      FOLDC_RETURN_IF_ERROR(RunPipelinePasses(pipeline, options, &target).status());
    }
    AddSchedule(std::move(own), target, options, weights, compiled);
  }
  compiled.weights = weights.weights();
  for (const Bytes& weight : compiled.weights) compiled.plan.weight_bytes.push_back(weight.size());
  return compiled;
}

}  // namespace foldc
