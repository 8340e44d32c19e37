#include "runtime/library/caller.h"

#include <algorithm>

namespace foldc::runtime {
namespace {

[[noreturn]] void RejectInput(const DescribedPort& port, const std::string& fault) {
  throw InvalidArgument("input \"" + port.name + "\" " + fault);
}

void CheckInput(const foldcrt_tensor& input, const DescribedPort& port) {
  if (input.type != port.dtype) {
    RejectInput(port, "has element type " + std::to_string(input.type) + ", but needs " +
                          std::to_string(port.dtype));
  }
  if (input.rank < 0 || (input.rank > 0 && input.shape == nullptr))
    RejectInput(port, "has no shape");
  if (std::any_of(input.shape, input.shape + input.rank, [](int64_t size) { return size < 0; })) {
    RejectInput(port, "has a negative size");
  }
  if (input.bytes > 0 && input.data == nullptr) RejectInput(port, "has no data");
}

}  // namespace

Caller::Caller(std::shared_ptr<Model> model) : model_(std::move(model)) {
  ClaimOpenCl();
  if (!model_->has_plan_for_each_shape()) Use(model_->PlanFor({}));
}

void Caller::Use(std::shared_ptr<StartedPlan> started) {
  execution_ = model_->ExecutionOf(*started);
  started_ = std::move(started);
  const Signature& signature = started_->plan.signatures[0];
  shapes_.resize(signature.inputs.size());
  sources_.resize(signature.inputs.size());
  destinations_.resize(signature.outputs.size());
}

void Caller::UsePlanFor(const foldcrt_tensor* inputs) {
  InputShapes shapes(model_->description().inputs.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    shapes[i].assign(inputs[i].shape, inputs[i].shape + inputs[i].rank);
  }
  if (!started_ || started_->shapes != shapes) Use(model_->PlanFor(shapes));
}

void Caller::SetInputs(const foldcrt_tensor* inputs) {
  static constexpr int64_t kNoSizes[1] = {};  // Null would stand for the pinned shape.
  const std::vector<DescribedPort>& described = model_->description().inputs;
  const std::vector<size_t>& ports = model_->ports();
  for (size_t i = 0; i < described.size(); ++i) CheckInput(inputs[i], described[i]);
  if (model_->has_plan_for_each_shape()) UsePlanFor(inputs);
  for (size_t i = 0; i < described.size(); ++i) {
    const foldcrt_tensor& input = inputs[i];
    shapes_[ports[i]] = {input.rank == 0 ? kNoSizes : input.shape, static_cast<size_t>(input.rank)};
    sources_[ports[i]] = input.data;
  }
  try {
    execution_->SetShapes(kAnySignature, shapes_.data());
  } catch (const Error& error) {
    throw InvalidArgument(error.what());
  }
  for (size_t i = 0; i < described.size(); ++i) {
    const auto needed = static_cast<size_t>(execution_->bytes(ports[i]));
    if (inputs[i].bytes == needed) continue;
    RejectInput(described[i], "has " + std::to_string(inputs[i].bytes) +
                                  " bytes, but its shape needs " + std::to_string(needed));
  }
}

void Caller::Run(const foldcrt_tensor* inputs, foldcrt_tensor* outputs) {
  ClaimOpenCl();
  const Description& description = model_->description();
  if ((inputs == nullptr && !description.inputs.empty()) || outputs == nullptr) {
    throw InvalidArgument("the list of inputs or of outputs is null");
  }
  has_results_ = false;
  SetInputs(inputs);
  if (seed_) execution_->SetSeed(*std::exchange(seed_, std::nullopt));
  execution_->Submit(sources_.data());
  has_results_ = true;
  const Signature& signature = started_->plan.signatures[0];
  for (size_t i = 0; i < description.outputs.size(); ++i) {
    const size_t port = model_->ports()[description.inputs.size() + i];
    const std::vector<int64_t>& shape = execution_->shape(port);
    outputs[i] = {nullptr, static_cast<size_t>(execution_->bytes(port)), shape.data(),
                  static_cast<int32_t>(shape.size()), PortAt(signature, port).dtype};
  }
}

void Caller::Read(void* const* destinations) {
  if (!has_results_) throw InvalidArgument("there is no call whose outputs could be read");
  const Description& description = model_->description();
  for (size_t i = 0; i < description.outputs.size(); ++i) {
    destinations_[model_->ports()[description.inputs.size() + i] - sources_.size()] =
        destinations == nullptr ? nullptr : destinations[i];
  }
  execution_->ReadOutputs(destinations_.data());
}

uint64_t Caller::weight_bytes() const {
  if (!execution_) return 0;
  uint64_t bytes = 0;
  for (const Allocation& allocation : execution_->program()->schedule().allocations) {
    if (allocation.kind == Allocation::Kind::kWeights) bytes += allocation.bytes;
  }
  return bytes;
}

Execution& Caller::Stateful() {
  ClaimOpenCl();
  if (!model_->has_state()) {
    throw InvalidArgument("the model has no state\n  remedy: compile it with --state");
  }
  has_results_ = false;
  return *execution_;
}

}  // namespace foldc::runtime
