// From a loaded model to a plan.
#ifndef FOLDC_DRIVER_DEVICE_BUILD_H_
#define FOLDC_DRIVER_DEVICE_BUILD_H_

#include <optional>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "driver/common/observer.h"
#include "driver/precision/request.h"
#include "passes/optimize.h"
#include "runtime/opencl/device.h"

namespace foldc {

// How kernels are generated, as the command line spells it.
struct KernelRequest {
  std::string precision = "fp32";    // Or "tf32", "fp16".
  std::string storage;               // "buffer" or "image"; empty leaves it to each target.
  std::vector<std::string> targets;  // Of TargetNames().
  std::string tuning_path;
  HalfRequest half;
  bool half_arithmetic = false;
  std::vector<std::string> skipped_passes;  // Of PipelinePasses().
  std::vector<std::string> dumped_passes;
};

// `device` may be null; ResolveTargets says what it changes.
absl::StatusOr<CodegenOptions> ResolveKernelRequest(const KernelRequest& request,
                                                    const runtime::Device* device);

// Tells the user if no choice of the tuning file was taken.
void NoteUnusedTuning(const CodegenOptions& options, const CompiledModel& compiled,
                      Observer& observer);

// For fp16, adds to `codegen` the nodes that the request's patterns and samples keep in fp32.
absl::Status AddFp32Nodes(const Model& model, const OptimizeOptions& options,
                          const HalfRequest& request, CodegenOptions& codegen, Observer& observer);

// Of a schedule, and its first shape set.
struct ScheduleSize {
  int launches = 0;
  int kernels = 0;
  int64_t weight_bytes = 0;
  int64_t activation_bytes = 0;
};
ScheduleSize SizeOf(const runtime::Schedule& schedule);

// `codegen` with the bounds of those dimensions that stay free.
CodegenOptions WithSizeRanges(CodegenOptions codegen, absl::Span<const DimRange> dims);

// A folded, simplified and lowered copy of `model`.
absl::StatusOr<Model> LowerForDevice(const Model& model, OptimizeOptions options,
                                     Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_BUILD_H_
