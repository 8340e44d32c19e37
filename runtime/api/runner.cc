#include "runtime/api/runner.h"

#include "runtime/base/files.h"
#include "runtime/plan/weights_file.h"

namespace foldc::runtime {
namespace {

std::string DescribePort(const Signature& signature, size_t port) {
  return (port < signature.inputs.size() ? "input \"" : "output \"") +
         PortAt(signature, port).name + "\"";
}

}  // namespace

Runner::Runner(const Plan& plan, const WeightsSource& weights, const SessionOptions& options)
    : plan_(plan),
      pointers_(plan.signatures.at(0).inputs.size() + plan.signatures[0].outputs.size()),
      sizes_(pointers_.size()),
      buffers_(pointers_.size()) {
  std::optional<FileContent> file;
  Weights parsed;
  const bool in_memory = weights.embedded || !weights.file_content.empty();
  try {
    if (!in_memory) file.emplace(weights.path);
    parsed = weights.embedded ? SplitWeights(plan, *weights.embedded)
                              : ParseWeightsFile(plan, file ? file->bytes() : weights.file_content,
                                                 weights.checksum);
  } catch (const Error& error) {
    throw Error("weights file " + (in_memory ? "in memory" : weights.path) + ": " + error.what());
  }
  session_.emplace(plan, parsed, options);
}

void Runner::CheckSignature(size_t signature) const {
  if (signature < plan_.signatures.size()) return;
  throw Error("there is no shape set " + std::to_string(signature) + "; the model has " +
              std::to_string(plan_.signatures.size()));
}

size_t Runner::FirstMisfit(size_t signature) const {
  size_t port = 0;
  while (port < sizes_.size() && (sizes_[port] == PortAt(plan_.signatures[signature], port).bytes ||
                                  (sizes_[port] == 0 && session_->IsCarried(port)))) {
    ++port;
  }
  return port;
}

// If none fits, the one that comes nearest, for the message.
size_t Runner::FittingSignature() const {
  size_t best = 0;
  for (size_t signature = 1; signature < plan_.signatures.size(); ++signature) {
    if (FirstMisfit(signature) > FirstMisfit(best)) {
      best = signature;
    } else if (FirstMisfit(signature) == sizes_.size()) {
      throw Error("the sizes fit shape sets " + std::to_string(best) + " and " +
                  std::to_string(signature) + "; say which one is meant");
    }
  }
  return best;
}

void Runner::Run(size_t signature, HostArrays inputs, HostArrays outputs) {
  const size_t input_count = plan_.signatures[0].inputs.size();
  for (size_t port = 0; port < pointers_.size(); ++port) {
    const HostArrays& arrays = port < input_count ? inputs : outputs;
    const size_t index = port < input_count ? port : port - input_count;
    const bool is_given =
        arrays.data != nullptr && arrays.bytes != nullptr && arrays.data[index] != nullptr;
    sizes_[port] = is_given ? arrays.bytes[index] : 0;
    pointers_[port] = sizes_[port] == 0 ? nullptr : const_cast<void*>(arrays.data[index]);
  }
  if (signature == kAnySignature) signature = FittingSignature();
  CheckSignature(signature);
  if (const size_t port = FirstMisfit(signature); port < sizes_.size()) {
    const Signature& expected = plan_.signatures[signature];
    throw Error(DescribePort(expected, port) + " has " + std::to_string(sizes_[port]) +
                " bytes, but needs " + std::to_string(PortAt(expected, port).bytes) +
                (plan_.signatures.size() == 1 ? "" : " in shape set " + std::to_string(signature)));
  }
  session_->Run(signature, pointers_.data());
}

void Runner::Enqueue(size_t signature, const cl_mem* inputs, const cl_mem* outputs,
                     size_t wait_count, const cl_event* wait_list, cl_event* done) {
  if (done != nullptr) *done = nullptr;
  CheckSignature(signature);
  const Signature& expected = plan_.signatures[signature];
  for (size_t port = 0; port < buffers_.size(); ++port) {
    const bool is_input = port < expected.inputs.size();
    const cl_mem* given = is_input ? inputs : outputs;
    buffers_[port] =
        given == nullptr ? nullptr : given[is_input ? port : port - expected.inputs.size()];
    if (buffers_[port] == nullptr && PortAt(expected, port).bytes > 0 &&
        !session_->IsCarried(port)) {
      throw Error(DescribePort(expected, port) + " has no buffer");
    }
  }
  cl_command_queue queue = session_->queue();
  if (wait_count > 0) {
    Check(clEnqueueBarrierWithWaitList(queue, static_cast<cl_uint>(wait_count), wait_list, nullptr),
          "wait for the events");
  }
  session_->Enqueue(signature, buffers_.data());
  if (done != nullptr) Check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, done), "make an event");
  clFlush(queue);
}

}  // namespace foldc::runtime
