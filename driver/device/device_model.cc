#include "driver/device/device_model.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "driver/common/runtime_status.h"
#include "driver/common/usage.h"
#include "driver/device/timing.h"
#include "runtime/opencl/binary_cache.h"

namespace foldc {

absl::StatusOr<DeviceSetup> SetUpDevice(const DeviceRequest& request) {
  DeviceSetup setup;
  std::string_view index = request.device;
  if (index != "opencl" &&
      !(absl::ConsumePrefix(&index, "opencl:") && absl::SimpleAtoi(index, &setup.session.device))) {
    return WithRemedy(BadUsage("--device ", Quoted(request.device), " is not an OpenCL device"),
                      "give opencl, or opencl:N as foldc devices lists them");
  }
  FOLDC_RETURN_IF_ERROR(Guarded([&] { setup.device = runtime::DeviceAt(setup.session.device); }));
  if (!request.no_cache) setup.session.cache_folder = runtime::DefaultCacheFolder();
  FOLDC_ASSIGN_OR_RETURN(setup.codegen, ResolveKernelRequest(request.kernels, &setup.device));
  return setup;
}

absl::StatusOr<std::unique_ptr<DeviceModel>> DeviceModel::Start(const Model& lowered,
                                                                const DeviceSetup& setup,
                                                                Observer& observer) {
  CodegenOptions options = setup.codegen;
  absl::Status failure;
  for (const Target& target : setup.codegen.targets) {
    if (!failure.ok()) {
      observer.Note(absl::StrCat("falling back to the ", runtime::ClassName(target.device_class),
                                 " schedule, since ", failure.message()));
    }
    observer.Begin("generating kernels");
    options.targets = {target};
    auto model = std::make_unique<DeviceModel>();
    FOLDC_ASSIGN_OR_RETURN(model->compiled_, BuildPlan({lowered.graph.get()}, options));
    observer.Begin(absl::StrCat("building kernels for ", setup.device.name));
    failure = model->Open(setup.session);
    if (!failure.ok()) continue;
    NoteUnusedTuning(options, model->compiled_, observer);
    return model;
  }
  return failure;
}

absl::Status DeviceModel::Open(const runtime::SessionOptions& options) {
  const Stopwatch stopwatch;
  runtime::Weights weights;
  for (const Bytes& weight : compiled_.weights) weights.push_back(weight.view());
  FOLDC_RETURN_IF_ERROR(Guarded([&] { session_.emplace(compiled_.plan, weights, options); }));
  start_seconds_ = stopwatch.Seconds();
  return absl::OkStatus();
}

// Fresh tensors each time, since earlier results are shared with the caller.
absl::Status DeviceModel::AllocateOutputs() {
  const runtime::Signature& signature = compiled_.plan.signatures[0];
  outputs_.clear();
  pointers_.resize(signature.inputs.size());
  for (const runtime::Port& port : signature.outputs) {
    FOLDC_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Allocate(static_cast<DType>(port.dtype),
                                            Shape(port.shape.begin(), port.shape.end())));
    pointers_.push_back(tensor.mutable_bytes());
    outputs_.emplace_back(std::move(tensor));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Datum>> DeviceModel::Run(const Feed& feed) {
  inputs_.clear();
  pointers_.clear();
  for (const runtime::Port& port : compiled_.plan.signatures[0].inputs) {
    const auto found = feed.find(port.name);
    if (found == feed.end() || found->second.tensor().bytes().size() != port.bytes) {
      return Invalid("input ", Quoted(port.name), " needs a tensor of shape ",
                     ShapeText(port.shape));
    }
    pointers_.push_back(inputs_.emplace_back(found->second.tensor()).mutable_bytes());
  }
  FOLDC_RETURN_IF_ERROR(AllocateOutputs());
  FOLDC_RETURN_IF_ERROR(Guarded([&] { RunAgain(); }));
  return outputs_;
}

absl::StatusOr<std::vector<Datum>> DeviceModel::ReadOutputs() {
  FOLDC_RETURN_IF_ERROR(AllocateOutputs());
  FOLDC_RETURN_IF_ERROR(Guarded([&] { session_->ReadOutputs(0, pointers_.data()); }));
  return outputs_;
}

absl::StatusOr<std::vector<double>> DeviceModel::TimeSteps(int runs) {
  std::vector<std::vector<double>> samples(session_->schedule().steps[0].size());
  FOLDC_RETURN_IF_ERROR(Guarded([&] {
    for (int run = 0; run < runs; ++run) {
      const std::vector<double> seconds = session_->Profile(0);
      for (size_t step = 0; step < samples.size(); ++step) samples[step].push_back(seconds[step]);
    }
  }));
  std::vector<double> medians;
  medians.reserve(samples.size());
  for (std::vector<double>& step : samples) medians.push_back(Quantile(std::move(step), 0.5));
  return medians;
}

}  // namespace foldc
