#include "driver/device/build.h"

#include <algorithm>

#include "compiler/ir/clone.h"
#include "driver/common/usage.h"
#include "driver/device/job.h"
#include "driver/device/tuning_file.h"
#include "passes/lower/lower.h"
#include "runtime/opencl/memory.h"

namespace foldc {
namespace {

using runtime::DeviceClass;

Target FittedTo(const runtime::Device* device, Target target) {
  if (device == nullptr) return target;
  const DeviceClass device_class = target.device_class;
  // A GPU's schedule that is forced onto a CPU keeps the shape that it has on a GPU.
  if (device->device_class != DeviceClass::kCpu || device_class == DeviceClass::kCpu) {
    target.compute_units = static_cast<int>(device->compute_units);
  }
  target.parameter_bytes = static_cast<int64_t>(device->parameter_bytes);
  // NVIDIA's driver reports less than it grants.
  if (device_class != DeviceClass::kNvidia) {
    target.local_memory_bytes =
        std::min(target.local_memory_bytes, static_cast<int64_t>(device->local_memory_bytes));
  } else if (device->device_class == DeviceClass::kNvidia) {
    target.local_memory_bytes =
        static_cast<int64_t>(runtime::UsableLocalMemory(device_class, *device));
  }
  target.max_allocation_bytes = static_cast<int64_t>(device->max_allocation_bytes);
  target.max_image_side = static_cast<int64_t>(device->max_image_side);
  return target;
}

absl::StatusOr<std::vector<Target>> ResolveTargets(absl::Span<const std::string> names,
                                                   Precision precision,
                                                   const runtime::Device* device) {
  std::vector<Target> targets;
  const int64_t hoppers = std::ranges::count(names, "hopper");
  int64_t recognised = hoppers;
  // Without tensor cores, Hopper has nothing of its own.
  const bool gains = precision != Precision::kFp32 && (device == nullptr || device->is_hopper());
  for (const DeviceClass each : {DeviceClass::kNvidia, DeviceClass::kGpu, DeviceClass::kCpu}) {
    const int64_t mentions = std::ranges::count(names, runtime::ClassName(each));
    recognised += mentions;
    const bool suits = device == nullptr || each <= device->device_class;
    const bool is_wanted = names.empty() ? suits : mentions > 0;
    if (each == DeviceClass::kNvidia && (hoppers > 0 || (is_wanted && gains))) {
      targets.push_back(FittedTo(device, Target::ForHopper()));
    }
    if (is_wanted) targets.push_back(FittedTo(device, Target::ForClass(each)));
  }
  if (recognised < std::ssize(names))
    return BadUsage("a target is one of hopper, nvidia, gpu and cpu");
  return targets;
}

}  // namespace

absl::StatusOr<CodegenOptions> ResolveKernelRequest(const KernelRequest& request,
                                                    const runtime::Device* device) {
  CodegenOptions options;
  if (request.precision == "tf32") {
    options.precision = Precision::kTf32;
  } else if (request.precision == "fp16") {
    options.precision = Precision::kFp16;
  } else if (request.precision != "fp32") {
    return BadUsage("the precision is one of fp32, tf32 and fp16, not ", Quoted(request.precision));
  }
  if (request.storage == "image") {
    options.storage = Storage::kImage;
  } else if (request.storage != "buffer") {
    return BadUsage("the storage is buffer or image, not ", Quoted(request.storage));
  }
  FOLDC_ASSIGN_OR_RETURN(options.targets,
                         ResolveTargets(request.targets, options.precision, device));
  if (!request.tuning_path.empty()) {
    FOLDC_ASSIGN_OR_RETURN(const TuningResults results, ReadTuningFile(request.tuning_path));
    for (const auto& [key, result] : results) options.tuning[key] = result.variant;
    if (results.empty()) options.tuning[""];  // An empty file gets NoteUnusedTuning's note too.
  }
  return options;
}

void NoteUnusedTuning(const CodegenOptions& options, const CompiledModel& compiled,
                      Observer& observer) {
  const auto is_tuned = [&](const Tunable& kernel) {
    const auto choice = options.tuning.find(kernel.key);
    return choice != options.tuning.end() && choice->second == kernel.chosen;
  };
  if (options.tuning.empty() || std::ranges::any_of(compiled.tunables, is_tuned)) return;
  observer.Note(absl::StrCat("nothing in the tuning file applies: ",
                             compiled.tunables.empty()
                                 ? "no kernel has variants"
                                 : "it was made for another model, shape, precision or target"));
}

ScheduleSize SizeOf(const runtime::Schedule& schedule) {
  ScheduleSize size{.kernels = static_cast<int>(schedule.kernels.size())};
  size.launches = static_cast<int>(
      std::ranges::count(schedule.steps[0], runtime::Step::Kind::kLaunch, &runtime::Step::kind));
  for (const runtime::Allocation& allocation : schedule.allocations) {
    const bool holds_weights = allocation.kind == runtime::Allocation::Kind::kWeights;
    (holds_weights ? size.weight_bytes : size.activation_bytes) +=
        static_cast<int64_t>(runtime::BytesOf(allocation));
  }
  return size;
}

absl::StatusOr<Model> LowerForDevice(const Model& model, OptimizeOptions options,
                                     Observer& observer) {
  observer.Begin("folding and simplifying");
  options.for_device = true;
  Model lowered = CloneModel(model);
  FOLDC_ASSIGN_OR_RETURN(const OptimizeResult result, Optimize(lowered, options));
  if (!options.freeze_initializers) NoteDefaults(result.frozen_inputs, observer);
  FOLDC_RETURN_IF_ERROR(Lower(lowered));
  return lowered;
}

}  // namespace foldc
