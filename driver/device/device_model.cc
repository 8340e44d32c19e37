#include "driver/device/device_model.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "driver/common/runtime_status.h"
#include "driver/common/usage.h"
#include "driver/device/timing.h"
#include "runtime/opencl/binary_cache.h"

namespace foldc {
namespace {

// `stored` has its shape, but the elements lie with `axis` outermost.
absl::StatusOr<Tensor> FromOuterAxis(const Tensor& stored, int axis) {
  FOLDC_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(stored.dtype(), stored.shape()));
  if (stored.count() == 0) return result;
  const int64_t rows = Count(IntSpan(stored.shape()).first(axis));
  const int64_t length = stored.shape()[axis];
  const size_t bytes = stored.bytes().size() / (rows * length);
  for (int64_t i = 0; i < rows * length; ++i) {
    std::copy_n(stored.bytes().data() + ((i % length * rows + i / length) * bytes), bytes,
                result.mutable_bytes() + (i * bytes));
  }
  return result;
}

}  // namespace

absl::StatusOr<DeviceSetup> SetUpDevice(const DeviceRequest& request,
                                        absl::Span<const DimRange> dims) {
  DeviceSetup setup;
  std::string_view index = request.device;
  if (index != "opencl" &&
      !(absl::ConsumePrefix(&index, "opencl:") && absl::SimpleAtoi(index, &setup.start.device))) {
    return WithRemedy(BadUsage("--device ", Quoted(request.device), " is not an OpenCL device"),
                      "give opencl, or opencl:N as foldc devices lists them");
  }
  FOLDC_RETURN_IF_ERROR(Guarded([&] { setup.device = runtime::DeviceAt(setup.start.device); }));
  if (!request.no_cache) setup.start.cache_folder = runtime::DefaultCacheFolder();
  if (std::getenv("FOLDC_CHAIN_ANYWHERE") != nullptr)
    setup.start.chains = runtime::StartOptions::Chains::kAlways;
  FOLDC_ASSIGN_OR_RETURN(setup.codegen, ResolveKernelRequest(request.kernels, &setup.device));
  setup.codegen = WithSizeRanges(std::move(setup.codegen), dims);
  return setup;
}

absl::StatusOr<DeviceSetup> SetUpDevice(const DeviceRequest& request, const Job& job,
                                        Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(DeviceSetup setup, SetUpDevice(request, job.options.dims));
  FOLDC_RETURN_IF_ERROR(WithSubject(
      AddFp32Nodes(job.model, job.options, request.kernels.half, setup.codegen, observer),
      job.path));
  return setup;
}

absl::StatusOr<std::unique_ptr<DeviceModel>> DeviceModel::Start(const Model& lowered,
                                                                const DeviceSetup& setup,
                                                                Observer& observer) {
  auto model = std::make_unique<DeviceModel>();
  CompiledModel& compiled = model->compiled_;
  runtime::Weights weights;
  absl::Status generated;
  double generating_seconds = 0;
  const auto generate = [&](size_t target) {
    observer.Begin("generating kernels");
    const Stopwatch stopwatch;
    CodegenOptions options = setup.codegen;
    options.targets = {setup.codegen.targets[target]};
    absl::StatusOr<CompiledModel> built = BuildPlan({lowered.graph.get()}, options);
    generated = built.status();
    if (!built.ok()) throw runtime::Error("no plan");
    compiled = *std::move(built);
    weights.clear();
    for (const Bytes& weight : compiled.weights) weights.push_back(weight.view());
    generating_seconds += stopwatch.Seconds();
    observer.Begin(absl::StrCat("building kernels for ", setup.device.name));
    return runtime::Candidate{compiled.plan, compiled.plan.schedules[0], weights};
  };
  const Stopwatch stopwatch;
  const absl::Status started = Guarded([&] {
    model->execution_ = runtime::Start(setup.codegen.targets.size(), generate, setup.start);
  });
  FOLDC_RETURN_IF_ERROR(generated);
  FOLDC_RETURN_IF_ERROR(started);
  model->start_seconds_ = stopwatch.Seconds() - generating_seconds;
  model->output_ports_ = lowered.graph->output_ports();
  model->NoteRejections(observer);
  NoteUnusedTuning(setup.codegen, compiled, observer);
  return model;
}

absl::StatusOr<std::unique_ptr<DeviceModel>> DeviceModel::Start(const Job& job,
                                                                const OptimizeOptions& options,
                                                                const DeviceSetup& setup,
                                                                Observer& observer) {
  if (!job.compiled) {
    FOLDC_ASSIGN_OR_RETURN(
        const Model lowered,
        LowerForDevice(WithTensorInputs(job.model, job.feed), options, observer));
    TensorOutputs outputs(*lowered.graph);
    FOLDC_ASSIGN_OR_RETURN(auto model, Start(lowered, setup, observer));
    model->tensor_outputs_ = std::move(outputs);
    return model;
  }
  observer.Begin(absl::StrCat("building kernels for ", setup.device.name));
  auto model = std::make_unique<DeviceModel>();
  model->compiled_ = job.compiled->model;
  model->output_ports_ = OutputPorts(*job.compiled);
  runtime::Weights weights;
  for (const Bytes& weight : model->compiled_.weights) weights.push_back(weight.view());
  const Stopwatch stopwatch;
  FOLDC_RETURN_IF_ERROR(Guarded(
      [&] { model->execution_ = runtime::Start(model->compiled_.plan, weights, setup.start); }));
  model->start_seconds_ = stopwatch.Seconds();
  model->NoteRejections(observer);
  return model;
}

void DeviceModel::NoteRejections(Observer& observer) const {
  for (const std::string& rejection : program().rejections()) {
    observer.Note(absl::StrCat("falling back to the ", program().schedule().target,
                               " schedule from ", rejection));
  }
  for (const std::string& concession : program().concessions()) observer.Note(concession);
}

void DeviceModel::FetchOutputs() {
  const runtime::Signature& signature = compiled_.plan.signatures[execution_->signature()];
  outputs_.resize(signature.outputs.size());
  output_pointers_.resize(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const std::vector<int64_t>& shape = execution_->shape(signature.inputs.size() + i);
    if (outputs_[i].is_tensor() && std::ranges::equal(outputs_[i].tensor().shape(), shape))
      continue;
    absl::StatusOr<Tensor> tensor = Tensor::Allocate(static_cast<DType>(signature.outputs[i].dtype),
                                                     Shape(shape.begin(), shape.end()));
    if (!tensor.ok()) throw runtime::Error(std::string(tensor.status().message()));
    output_pointers_[i] = tensor->mutable_bytes();
    outputs_[i] = *std::move(tensor);
  }
  execution_->ReadOutputs(output_pointers_.data());
}

absl::StatusOr<std::vector<Datum>> DeviceModel::Outputs() const {
  std::vector<Datum> outputs = outputs_;
  for (const runtime::StatePair& pair : compiled_.plan.state) {
    if (pair.outer_axis <= 0) continue;
    FOLDC_ASSIGN_OR_RETURN(outputs[pair.output],
                           FromOuterAxis(outputs[pair.output].tensor(), pair.outer_axis));
  }
  return tensor_outputs_ ? tensor_outputs_->Joined(outputs) : outputs;
}

void DeviceModel::RunAgain() {
  execution_->Submit(input_pointers_.data());
  FetchOutputs();
}

absl::StatusOr<std::vector<Datum>> DeviceModel::Run(const Feed& given) {
  const Feed feed = TensorsOf(given);
  const std::vector<runtime::Port>& ports = compiled_.plan.signatures[0].inputs;
  inputs_.assign(ports.size(), Tensor());
  input_pointers_.assign(ports.size(), nullptr);
  std::vector<runtime::Dims> shapes(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto found = feed.find(ports[i].name);
    if (found == feed.end() && execution_->IsCarried(i)) continue;
    const auto dtype = static_cast<DType>(ports[i].dtype);
    if (found == feed.end() || !found->second.is_tensor() ||
        found->second.tensor().dtype() != dtype) {
      return Invalid("input ", Quoted(ports[i].name), " needs a tensor of ", dtype,
                     DimsText(ports[i]));
    }
    inputs_[i] = found->second.tensor();
    input_pointers_[i] = inputs_[i].bytes().view().data();
    shapes[i] = {inputs_[i].shape().data(), inputs_[i].shape().size()};
  }
  outputs_.clear();  // Earlier results are shared with the caller.
  FOLDC_RETURN_IF_ERROR(Guarded([&] {
    execution_->SetShapes(runtime::kAnySignature, shapes.data());
    RunAgain();
  }));
  return Outputs();
}

absl::StatusOr<std::vector<Datum>> DeviceModel::ReadOutputs() {
  outputs_.clear();
  FOLDC_RETURN_IF_ERROR(Guarded([&] { FetchOutputs(); }));
  return Outputs();
}

absl::StatusOr<std::vector<double>> DeviceModel::TimeSteps(int runs) {
  std::vector<std::vector<double>> samples(
      program().schedule().steps[execution_->signature()].size());
  FOLDC_RETURN_IF_ERROR(Guarded([&] {
    for (int run = 0; run < runs; ++run) {
      const std::vector<double> seconds = execution_->Profile();
      for (size_t step = 0; step < samples.size(); ++step) samples[step].push_back(seconds[step]);
    }
  }));
  std::vector<double> medians;
  medians.reserve(samples.size());
  for (std::vector<double>& step : samples) medians.push_back(Quantile(std::move(step), 0.5));
  return medians;
}

}  // namespace foldc
