#include "driver/report/inspect.h"

#include "driver/device/remedies.h"

namespace foldc {
namespace {

constexpr int kProfiledRuns = 9;

}  // namespace

absl::Status AddKernels(const Model& loaded, const OptimizeOptions& options, KernelRequest request,
                        Inspection& inspection, Observer& observer) {
  if (request.targets.size() > 1) {
    observer.Note(absl::StrCat("the report is of the first --target only, ", request.targets[0]));
  }
  request.targets.resize(1, "gpu");
  FOLDC_ASSIGN_OR_RETURN(CodegenOptions codegen, ResolveKernelRequest(request, nullptr));
  codegen.targets.resize(1);
  FOLDC_RETURN_IF_ERROR(AddFp32Nodes(loaded, options, request.half, codegen, observer));
  const auto compile = [&]() -> absl::StatusOr<CompiledModel> {
    FOLDC_ASSIGN_OR_RETURN(const Model lowered, LowerForDevice(loaded, options, observer));
    observer.Begin("generating kernels");
    return BuildPlan({lowered.graph.get()}, WithSizeRanges(codegen, options.dims));
  };
  if (const absl::StatusOr<CompiledModel> compiled = compile(); compiled.ok()) {
    NoteUnusedTuning(codegen, *compiled, observer);
    inspection.AddPlan(*compiled);
  } else {
    inspection.AddPlanProblem(WithRemedies(compiled.status(), loaded, options));
  }
  return absl::OkStatus();
}

absl::StatusOr<Inspection> InspectProfiled(const Job& job, const DeviceRequest& request,
                                           Observer& observer) {
  const OptimizeOptions options = PinnedToFeed(job);
  FOLDC_ASSIGN_OR_RETURN(const DeviceSetup setup, SetUpDevice(request, job, observer));
  FOLDC_ASSIGN_OR_RETURN(const Model lowered, LowerForDevice(job.model, options, observer));
  FOLDC_ASSIGN_OR_RETURN(const auto model, DeviceModel::Start(lowered, setup, observer));
  observer.Begin("timing kernels");
  FOLDC_RETURN_IF_ERROR(model->Run(job.feed).status());
  FOLDC_ASSIGN_OR_RETURN(std::vector<double> seconds, model->TimeSteps(kProfiledRuns));
  FOLDC_ASSIGN_OR_RETURN(Inspection inspection, Inspection::Of(job.model, options));
  inspection.AddPlan(model->compiled(), {setup.device.name, std::move(seconds)});

  return inspection;
}

}  // namespace foldc
