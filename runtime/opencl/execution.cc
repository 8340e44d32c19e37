#include "runtime/opencl/execution.h"

#include <algorithm>
#include <utility>

namespace foldc::runtime {
namespace {

InputShapes ShapesFrom(const Signature& signature, std::vector<int64_t> Port::* free_shape) {
  InputShapes shapes;
  for (const Port& port : signature.inputs) {
    std::vector<int64_t>& shape = shapes.emplace_back(port.shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) shape[axis] = (port.*free_shape)[axis];
    }
  }
  return shapes;
}

bool HasFreeInputs(const Signature& signature) {
  return std::any_of(signature.inputs.begin(), signature.inputs.end(), IsFree);
}

}  // namespace

Execution::Execution(std::shared_ptr<const Program> program, cl_command_queue queue)
    : program_(std::move(program)),
      queue_(queue == nullptr ? MakeQueue(program_->context(), program_->device().id)
                              : Shared("use the queue", clRetainCommandQueue, queue)),
      workspace_(*program_, queue_.get()),
      transfers_(*program_, workspace_),
      state_(program_->plan(), workspace_),
      shapes_(workspace_.signature().inputs.size()) {
  const std::vector<Signature>& signatures = program_->plan().signatures;
  for (size_t index = 0; index < signatures.size() && !Failed(); ++index) {
    executables_.emplace_back(*program_, index, workspace_);
    if (Failed()) return;
    const auto reserve = [&] { ReserveFor(index, ShapesFrom(signatures[index], &Port::largest)); };
    if (HasFreeInputs(signatures[index])) {
      std::string unbounded_or_too_large;  // Then memory grows on demand.
      Guard(unbounded_or_too_large, reserve);
    } else {
      reserve();
    }
  }
  if (!HasFreeInputs(signatures[0]) && !Failed()) SetShapes(0);
}

Execution::~Execution() {
  if (queue_) clFinish(queue());
}

void Execution::CompleteShapes(size_t index, const Dims* given, InputShapes& shapes) const {
  const Signature& signature = program_->plan().signatures[index];
  for (size_t input = 0; input < shapes.size(); ++input) {
    if (given != nullptr && given[input].dims != nullptr) {
      shapes[input].assign(given[input].dims, given[input].dims + given[input].rank);
    } else if (!IsFree(signature.inputs[input])) {
      shapes[input] = signature.inputs[input].shape;
    } else if (!state_.Holds(input)) {
      return Fail(DescribePort(signature, input) + " needs a shape: the model takes " +
                  DimsText(signature.inputs[input]));
    }
  }
  state_.FillShapes(index, given, shapes);
}

void Execution::SetShapes(size_t signature, const Dims* shapes) {
  const std::lock_guard guard(mutex_);
  phase_ = Phase::kNoShapes;
  signature = ChooseSignature(program_->plan(), signature, shapes);
  CompleteShapes(signature, shapes, shapes_);
  if (Failed()) return;
  workspace_.SetShapes(signature, shapes_);
  if (Failed()) return;
  phase_ = Phase::kReady;
  state_is_newer_ = false;
}

void Execution::Reserve(size_t signature, const Dims* shapes) {
  const std::lock_guard guard(mutex_);
  signature = ChooseSignature(program_->plan(), signature, shapes);
  InputShapes complete(shapes_.size());
  CompleteShapes(signature, shapes, complete);
  if (!Failed()) ReserveFor(signature, complete);
}

void Execution::ReserveFor(size_t signature, const InputShapes& shapes) {
  const std::vector<uint64_t> bytes = workspace_.Reserve(signature, shapes);
  if (Failed()) return;
  state_.Balance();
  if (Failed()) return;
  uint64_t input_bytes = 0;
  uint64_t output_bytes = 0;
  for (size_t port = 0; port < bytes.size(); ++port) {
    if (state_.Holds(port)) continue;
    (port < shapes.size() ? input_bytes : output_bytes) += Transfers::StagedBytes(bytes[port]);
  }
  transfers_.Reserve(input_bytes, output_bytes);
}

void Execution::Begin(const cl_mem* ports, const void* const* inputs) {
  if (phase_ == Phase::kNoShapes) return Fail("the inputs' shapes are not set");
  phase_ = Phase::kReady;
  if (state_is_newer_) {
    state_.FillShapes(signature(), nullptr, shapes_);
    if (Failed()) return;
    workspace_.SetShapes(signature(), shapes_);
    if (Failed()) return;
  }
  state_is_newer_ = !state_.empty();
  state_.Advance();
  workspace_.BeginRun(ports);
  if (!Failed()) state_.BeforeRun(inputs);
}

void Execution::LaunchAll() {
  if (!Failed()) executables_[signature()].Enqueue();
  if (!Failed()) workspace_.EndRun();
  if (!Failed()) state_.AfterRun();
  if (!Failed()) phase_ = Phase::kHasResults;
}

void Execution::Submit(const void* const* inputs) {
  const std::lock_guard guard(mutex_);
  Begin(nullptr, inputs);
  FinishIfFails(queue(), [&] {
    transfers_.Write(inputs);
    LaunchAll();
  });
}

void Execution::Enqueue(const cl_mem* ports) {
  const std::lock_guard guard(mutex_);
  Begin(ports, nullptr);
  LaunchAll();
}

void Execution::ReadOutputs(void* const* outputs) {
  const std::lock_guard guard(mutex_);
  if (phase_ != Phase::kHasResults)
    return Fail("there are no outputs to read: run the model first");
  transfers_.Read(outputs);
}

void Execution::Finish() {
  const std::lock_guard guard(mutex_);
  transfers_.Finish();
}

void Execution::SetSeed(uint64_t seed) {
  const std::lock_guard guard(mutex_);
  workspace_.set_seed(seed);
}

void Execution::Carry(size_t output, size_t input) {
  const std::lock_guard guard(mutex_);
  const auto narrowed = [](size_t index) {
    return static_cast<uint32_t>(std::min<size_t>(index, UINT32_MAX));
  };
  state_.Add({narrowed(input), narrowed(output), true});
  if (Failed()) return;
  state_is_newer_ = true;
}

bool Execution::IsCarried(size_t port) const {
  const std::lock_guard guard(mutex_);
  return state_.Holds(port);
}

void Execution::ResetState() {
  const std::lock_guard guard(mutex_);
  state_.Reset();
  state_is_newer_ = true;
}

int64_t Execution::StateLength() const {
  const std::lock_guard guard(mutex_);
  return state_.Length();
}

void Execution::RewindState(int64_t length) {
  const std::lock_guard guard(mutex_);
  state_.Rewind(length);
  if (Failed()) return;
  state_is_newer_ = true;
  phase_ = std::min(phase_, Phase::kReady);
}

std::vector<double> Execution::Profile() {
  const std::lock_guard guard(mutex_);
  Begin(nullptr, nullptr);
  Finish();
  // A queue that takes times slows every launch, so ordinary runs keep their own.
  const auto timed =
      MakeQueue(program_->context(), program_->device().id, CL_QUEUE_PROFILING_ENABLE);
  if (Failed()) return {};
  Executable::Events events;
  std::string error;
  workspace_.set_queue(timed.get());
  const bool ran = Guard(error, [&] { executables_[signature()].Enqueue(&events); });
  workspace_.set_queue(queue());
  Check(clFinish(timed.get()), "run the model");
  if (!ran) Fail(error);
  if (Failed()) return {};
  phase_ = Phase::kHasResults;
  std::vector<double> seconds(program_->schedule().steps[signature()].size());
  for (const auto& [step, event] : events) {
    const auto start =
        Query<cl_ulong>(clGetEventProfilingInfo, event.get(), cl_uint{CL_PROFILING_COMMAND_START});
    const auto end =
        Query<cl_ulong>(clGetEventProfilingInfo, event.get(), cl_uint{CL_PROFILING_COMMAND_END});
    seconds[step] += static_cast<double>(end - start) * 1e-9;
  }
  return seconds;
}

void Execution::TryLaunches() {
  const std::lock_guard guard(mutex_);
  const std::vector<Signature>& signatures = program_->plan().signatures;
  for (size_t index = 0; index < signatures.size(); ++index) {
    // Typical shapes that the model or the device cannot take say nothing of the kernels.
    std::string unfit;
    const bool fits = Guard(unfit, [&] {
      workspace_.SetShapes(index, ShapesFrom(signatures[index], &Port::typical));
      if (!Failed()) workspace_.BeginRun(nullptr);
    });
    if (fits) executables_[index].EnqueueTrial();
  }
  Finish();
  phase_ = Phase::kNoShapes;
  if (!HasFreeInputs(signatures[0]) && !Failed()) SetShapes(0);
}

}  // namespace foldc::runtime
