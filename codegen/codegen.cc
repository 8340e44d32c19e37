#include "codegen/codegen.h"

#include "codegen/ops/translate.h"
#include "codegen/schedule/schedule_builder.h"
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

Target Target::ForClass(runtime::DeviceClass device_class) {
  // OpenCL 1.2's minimums, and a device of modest size.
  Target target{.device_class = device_class,
                .compute_units = 16,
                .parameter_bytes = 1024,
                .local_memory_bytes = 32 << 10,
                .max_allocation_bytes = 128 << 20,
                .max_image_side = 8192};
  if (device_class == runtime::DeviceClass::kNvidia) {
    target.compute_units = 128;
    target.parameter_bytes = 4096;
    target.local_memory_bytes = 99 << 10;  // The least that any card with these tensor cores has.
    target.max_allocation_bytes = 1 << 30;
    target.max_image_side = 32768;
  }
  return target;
}

Target Target::ForHopper() {
  Target target = ForClass(runtime::DeviceClass::kNvidia);
  target.is_hopper = true;
  target.compute_units = 132;
  target.local_memory_bytes = 227 << 10;
  return target;
}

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
    ScheduleBuilder builder(target, options, weights, compiled);
    for (Pipeline pipeline : pipelines) {
      FOLDC_RETURN_IF_ERROR(RunPipelinePasses(pipeline, options, &target).status());
      builder.AddSignature(std::move(pipeline));
    }
    std::move(builder).Finish();
  }
  compiled.weights = weights.weights();
  for (const Bytes& weight : compiled.weights) compiled.plan.weight_bytes.push_back(weight.size());
  return compiled;
}

}  // namespace foldc
