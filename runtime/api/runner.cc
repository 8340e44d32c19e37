#include "runtime/api/runner.h"

#include <algorithm>

#include "runtime/base/files.h"
#include "runtime/plan/weights_file.h"

namespace foldc::runtime {

void UseWeights(const Plan& plan, const WeightsSource& weights,
                const std::function<void(const Weights&)>& use) {
  std::optional<FileContent> file;
  Weights parsed;
  const bool in_memory = weights.embedded || !weights.file_content.empty();
  std::string error;
  const bool is_whole = Guard(error, [&] {
    if (!in_memory) file.emplace(weights.path);
    parsed = weights.embedded ? SplitWeights(plan, *weights.embedded)
                              : ParseWeightsFile(plan, file ? file->bytes() : weights.file_content,
                                                 weights.checksum);
  });
  if (!is_whole) Fail("weights file " + (in_memory ? "in memory" : weights.path) + ": " + error);
  if (!Failed()) use(parsed);
}

Runner::Runner(const Plan& plan, const WeightsSource& weights, const StartOptions& options)
    : plan_(plan),
      input_ports_(CallerPorts(plan, PortSide::kInputs)),
      output_ports_(CallerPorts(plan, PortSide::kOutputs)),
      shapes_(PortCount(plan.signatures.at(0))),
      pointers_(shapes_.size()),
      sizes_(shapes_.size(), kAnyBytes),
      buffers_(shapes_.size()) {
  UseWeights(plan, weights,
             [&](const Weights& parsed) { execution_ = Start(plan, parsed, options); });
  if (Failed()) return;
  for (const std::string& rejection : program().rejections()) fallback_reasons_ += rejection + "\n";
  for (const std::string& concession : program().concessions())
    fallback_reasons_ += concession + "\n";
}

cl_mem Runner::LatestBuffer(size_t output) const {
  const std::lock_guard lock(*execution_);
  return output < output_ports_.size() ? execution_->buffer(output_ports_[output]) : nullptr;
}

void Runner::Carry(size_t output, size_t input) {
  if (output >= output_ports_.size() || input >= input_ports_.size()) {
    return Fail("the model has no such output or input");
  }
  execution_->Carry(output_ports_[output] - plan_.signatures[0].inputs.size(), input_ports_[input]);
}

bool Runner::TakeShapes(const CallInput* inputs) {
  bool has_shapes = false;
  for (size_t input = 0; input < input_ports_.size(); ++input) {
    const Dims& shape = inputs[input].shape;
    shapes_[input_ports_[input]] = shape.rank == 0 ? Dims{} : shape;
    has_shapes = has_shapes || shape.rank > 0;
  }
  return has_shapes;
}

bool Runner::IsLeftOut(size_t port) const {
  return sizes_[port] == kAnyBytes ||
         (sizes_[port] == 0 && shapes_[port].dims == nullptr && execution_->IsCarried(port));
}

size_t Runner::FirstMisfit(size_t signature) const {
  for (size_t index = 0; index < sizes_.size(); ++index) {
    const Port& port = PortAt(plan_.signatures[signature], index);
    if (shapes_[index].dims != nullptr && !HasPinnedSizes(port, shapes_[index])) return index;
    if (!IsFree(port) && sizes_[index] != port.bytes && !IsLeftOut(index)) return index;
  }
  return sizes_.size();
}

// If none fits, the one that comes nearest, for the message.
size_t Runner::FittingSignature(bool has_shapes) const {
  size_t best = 0;
  for (size_t signature = 1; signature < plan_.signatures.size(); ++signature) {
    if (FirstMisfit(signature) > FirstMisfit(best)) {
      best = signature;
    } else if (!has_shapes && FirstMisfit(signature) == sizes_.size()) {
      return Fail<size_t>("the sizes fit shape sets " + std::to_string(best) + " and " +
                          std::to_string(signature) + "; say which one is meant");
    }
  }
  return best;
}

void Runner::CheckSizes() const {
  const size_t index = execution_->signature();
  const Signature& signature = plan_.signatures[index];
  for (size_t port = 0; port < sizes_.size(); ++port) {
    const int64_t needed = execution_->bytes(port);
    if (needed < 0 || sizes_[port] == static_cast<size_t>(needed) || IsLeftOut(port)) continue;
    return Fail(
        DescribePort(signature, port) + " has " + std::to_string(sizes_[port]) +
        " bytes, but needs " + std::to_string(needed) +
        (IsFree(PortAt(signature, port)) ? " for shape " + DimsText(execution_->shape(port)) : "") +
        (plan_.signatures.size() == 1 ? "" : " in shape set " + std::to_string(index)));
  }
}

void Runner::Run(size_t signature, const CallInput* inputs, const CallOutput* outputs) {
  if (Failed()) return;
  const std::lock_guard lock(*execution_);
  const auto take = [&](size_t port, const void* data, size_t bytes) {
    sizes_[port] = data == nullptr ? 0 : std::min(bytes, kAnyBytes - 1);
    pointers_[port] = sizes_[port] == 0 ? nullptr : const_cast<void*>(data);
  };
  for (size_t i = 0; i < input_ports_.size(); ++i)
    take(input_ports_[i], inputs[i].data, inputs[i].bytes);
  for (size_t i = 0; i < output_ports_.size(); ++i) {
    take(output_ports_[i], outputs[i].data, outputs[i].bytes);
    if (outputs[i].place != nullptr) sizes_[output_ports_[i]] = kAnyBytes;
  }
  const bool has_shapes = TakeShapes(inputs);
  if (signature == kAnySignature) signature = FittingSignature(has_shapes);
  if (!Failed()) execution_->SetShapes(signature, shapes_.data());
  if (!Failed()) CheckSizes();
  if (!Failed()) execution_->Submit(pointers_.data());
  FinishIfFails(execution_->queue(), [&] {
    CheckSizes();  // Now also those that the data decides.
    for (size_t i = 0; i < output_ports_.size() && !Failed(); ++i) {
      const size_t port = output_ports_[i];
      if (outputs[i].place == nullptr) continue;
      // Growing the output may free what the device is still to read as an input.
      if (outputs[i].bytes < static_cast<size_t>(execution_->bytes(port))) execution_->Finish();
      if (Failed()) return;
      pointers_[port] = outputs[i].place(outputs[i].owner, execution_->shape(port),
                                         static_cast<size_t>(execution_->bytes(port)));
    }
  });
  if (!Failed()) execution_->ReadOutputs(pointers_.data() + plan_.signatures[0].inputs.size());
}

void Runner::Enqueue(size_t signature, const CallInput* inputs, const cl_mem* outputs,
                     const CallEvents& events) {
  if (events.done != nullptr) *events.done = nullptr;
  if (Failed()) return;
  const std::lock_guard lock(*execution_);
  TakeShapes(inputs);
  execution_->SetShapes(signature, shapes_.data());
  if (Failed()) return;
  const Signature& expected = plan_.signatures[execution_->signature()];
  const auto take = [&](size_t port, cl_mem buffer, bool may_be_null) {
    buffers_[port] = buffer;
    if (buffer != nullptr || may_be_null || execution_->bytes(port) == 0) return;
    if (shapes_[port].dims == nullptr && execution_->IsCarried(port)) return;
    Fail(DescribePort(expected, port) + " has no buffer");
  };
  for (size_t i = 0; i < input_ports_.size(); ++i) take(input_ports_[i], inputs[i].buffer, false);
  for (size_t i = 0; i < output_ports_.size(); ++i) {
    take(output_ports_[i], outputs == nullptr ? nullptr : outputs[i],
         IsFreeAnywhere(plan_, output_ports_[i]));
  }
  if (Failed()) return;
  cl_command_queue queue = execution_->queue();
  if (events.wait_count > 0) {
    Check(clEnqueueBarrierWithWaitList(queue, static_cast<cl_uint>(events.wait_count),
                                       events.wait_list, nullptr),
          "wait for the events");
  }
  if (!Failed()) execution_->Enqueue(buffers_.data());
  if (Failed()) return;
  if (events.done != nullptr) {
    Check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, events.done), "make an event");
  }
  clFlush(queue);
}

void Runner::SetShapes(const CallInput* inputs) {
  if (Failed()) return;
  const std::lock_guard lock(*execution_);
  TakeShapes(inputs);
  execution_->SetShapes(kAnySignature, shapes_.data());
}

void Runner::Reserve(const CallInput* inputs) {
  if (Failed()) return;
  const std::lock_guard lock(*execution_);
  TakeShapes(inputs);
  execution_->Reserve(kAnySignature, shapes_.data());
}

}  // namespace foldc::runtime
