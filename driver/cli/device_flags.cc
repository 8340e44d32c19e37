#include "driver/cli/device_flags.h"

#include <algorithm>

#include "codegen/target/resolve.h"
#include "codegen/transform/passes.h"
#include "driver/cli/half_flags.h"
#include "driver/cli/model_flags.h"

namespace foldc::cli {
namespace {

void IdleOnEvaluator(Flags& flags, const DeviceRequest& request,
                     const std::function<void()>& declare) {
  flags.IdleIf([&request] { return request.device == "cpu"; }, "--device cpu runs no kernels",
               declare);
}

std::vector<std::string> PassNames(bool (*suits)(const PipelinePass&)) {
  std::vector<std::string> names;
  for (const PipelinePass& pass : PipelinePasses()) {
    if (suits(pass) && std::ranges::count(names, pass.name) == 0) names.emplace_back(pass.name);
  }
  return names;
}

}  // namespace

void DeclareKernelFlags(Flags& flags, KernelRequest& request) {
  flags.Add(
      {.names = "--precision",
       .help = "fp32 (default); tf32 products on tensor cores; or fp16 storage with fp32 sums",
       .choices = {"fp32", "tf32", "fp16"}},
      request.precision);
  DeclareHalfFlags(flags, request.half, request.precision, "--precision");
  flags.IdleIf(
      [&request] { return request.precision != "fp16"; }, "there is no --precision fp16",
      [&] {
        flags.Add(
            {"--half-arithmetic", "",
             "Multiply in halves where the device can, and add every four products to a float"},
            request.half_arithmetic);
      });
  flags.Add({.names = "--storage",
             .help = "Where activations live (default: image for adreno and mali, else buffer)",
             .choices = {"buffer", "image"}},
            request.storage);
  flags.Add({.names = "--target",
             .help = "Generate the schedules for these devices (default: nvidia, gpu and cpu)",
             .choices = TargetNames()},
            request.targets);
  flags.Add({"--tuning", "FILE", "Use the kernel variants that foldc tune found"},
            request.tuning_path);
  flags.Add({.names = "--skip-pass",
             .value_name = "NAME",
             .help = "Leave out a pass of code generation",
             .choices = PassNames([](const PipelinePass& pass) { return !pass.is_required; })},
            request.skipped_passes);
  flags.Add({.names = "--dump-after",
             .value_name = "NAME",
             .help = "Print the pipeline after this pass, to standard error",
             .choices = PassNames([](const PipelinePass& pass) { return pass.run != nullptr; })},
            request.dumped_passes);
}

void DeclareDeviceChoice(Flags& flags, DeviceRequest& request, bool allows_evaluator) {
  flags.Add({"--device", allows_evaluator ? "cpu|opencl[:N]" : "opencl[:N]",
             absl::StrCat("A device that foldc devices lists (default: the best)",
                          allows_evaluator ? "; cpu is the reference evaluator" : "")},
            request.device);
  IdleOnEvaluator(flags, request, [&] {
    flags.Add({"--no-cache", "", "Neither read nor write cached program binaries"},
              request.no_cache);
  });
}

void DeclareDeviceFlags(Flags& flags, DeviceRequest& request, bool allows_evaluator) {
  DeclareDeviceChoice(flags, request, allows_evaluator);
  IdleOnEvaluator(flags, request, [&] { DeclareKernelFlags(flags, request.kernels); });
}

void DeclareRunFlags(Flags& flags, JobRequest& job, DeviceRequest& request, bool allows_evaluator) {
  job.takes_compiled_file = true;
  DeclareDeviceChoice(flags, request, allows_evaluator);
  flags.IdleIf([&job] { return IsCompiledFile(job.model_path); }, "the model is compiled already",
               [&] {
                 IdleOnEvaluator(flags, request,
                                 [&] { DeclareKernelFlags(flags, request.kernels); });
               });
}

void DeclareJobFlags(Flags& flags, JobRequest& request) {
  DeclareModelFlags(flags, request.model_path, request.model);
  flags.Add(
      {"-i,--input", "NAME=FILE", "An input's .npy or .pb file. A single input needs no name"},
      request.input_files);
}

void RandomJobFlags::Declare(Flags& flags) {
  DeclareJobFlags(flags, request_);
  flags.Add({"--seed", "N", "Seeds the random values of inputs without a file (default: 0)"},
            seed_);
}

absl::StatusOr<Job> RandomJobFlags::Load(Console& console, std::vector<std::string> samples) {
  request_.sample_files = std::move(samples);
  request_.seed = seed_;
  return LoadJob(request_, console);
}

}  // namespace foldc::cli
