#include "driver/device/build.h"

#include <algorithm>
#include <iostream>
#include <set>

#include "absl/strings/str_join.h"
#include "codegen/ops/translate.h"
#include "codegen/target/resolve.h"
#include "compiler/ir/clone.h"
#include "compiler/rewrite/pass_manager.h"
#include "driver/common/usage.h"
#include "driver/device/job.h"
#include "driver/device/tuning_file.h"
#include "passes/lower/lower.h"
#include "runtime/opencl/memory.h"

namespace foldc {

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
  } else if (request.storage != "buffer" && !request.storage.empty()) {
    return BadUsage("the storage is buffer or image, not ", Quoted(request.storage));
  }
  options.half_arithmetic = request.half_arithmetic;
  options.skipped_passes = request.skipped_passes;
  options.dumped_passes = request.dumped_passes;
  options.dump = [](std::string_view pass, std::string_view pipeline) {
    std::cerr << "# after " << pass << "\n" << pipeline;
  };
  options.verifies_each_pass = IsVerificationForced();
  const std::vector<std::string> known = TargetNames();
  for (const std::string& name : request.targets) {
    if (std::ranges::count(known, name) > 0) continue;
    return BadUsage("a target is one of ", absl::StrJoin(known, ", "), ", not ", Quoted(name));
  }
  options.targets = ResolveTargets(request.targets, options.precision, device);
  if (!request.storage.empty()) {
    for (Target& target : options.targets) target.storage = options.storage;
    options.storage = Storage::kBuffer;
  }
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

absl::Status AddFp32Nodes(const Model& model, const OptimizeOptions& options,
                          const HalfRequest& request, CodegenOptions& codegen, Observer& observer) {
  if (codegen.precision != Precision::kFp16) return absl::OkStatus();
  const auto lower = [&](const OptimizeOptions& of_sample) {
    Observer silent;
    return LowerForDevice(model, of_sample, silent);
  };
  FOLDC_ASSIGN_OR_RETURN(codegen.fp32_nodes,
                         ChooseFp32Nodes(model, options, request, lower, observer));
  return absl::OkStatus();
}

ScheduleSize SizeOf(const runtime::Schedule& schedule) {
  std::set<uint32_t> kernels;  // Without the spares.
  for (const runtime::Step& step : schedule.setup) kernels.insert(step.kernel);
  for (const std::vector<runtime::Step>& steps : schedule.steps) {
    for (const runtime::Step& step : steps) {
      if (step.kind == runtime::Step::Kind::kLaunch) kernels.insert(step.kernel);
    }
  }
  ScheduleSize size{.kernels = static_cast<int>(kernels.size())};
  size.launches =
      static_cast<int>(std::ranges::count_if(schedule.steps[0], [](const runtime::Step& step) {
        return step.kind == runtime::Step::Kind::kLaunch && step.global[0] > 0;
      }));
  for (const runtime::Allocation& allocation : schedule.allocations) {
    (runtime::HoldsWeights(allocation) ? size.weight_bytes : size.activation_bytes) +=
        static_cast<int64_t>(runtime::BytesOf(allocation));
  }
  return size;
}

CodegenOptions WithSizeRanges(CodegenOptions codegen, absl::Span<const DimRange> dims) {
  for (const auto& [name, min, typical, max] : dims) {
    if (min != max) codegen.size_ranges[name] = {.min = min, .typical = typical, .max = max};
  }
  return codegen;
}

absl::StatusOr<Model> LowerForDevice(const Model& model, OptimizeOptions options,
                                     Observer& observer) {
  observer.Begin("folding and simplifying");
  options.for_device = true;
  Model lowered = CloneModel(model);
  FOLDC_ASSIGN_OR_RETURN(const OptimizeResult result, Optimize(lowered, options));
  if (!options.freeze_initializers) NoteDefaults(result.frozen_inputs, observer);
  FOLDC_RETURN_IF_ERROR(Lower(lowered, HasStages));
  return lowered;
}

}  // namespace foldc
