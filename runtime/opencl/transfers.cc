#include "runtime/opencl/transfers.h"

#include <algorithm>
#include <cstring>

namespace foldc::runtime {

char* Transfers::Room(Staging& staging, uint64_t bytes, Growth growth) {
  if (program_.device().shares_host_memory || bytes == 0) return nullptr;
  if (bytes > staging.bytes) {
    staging.bytes = GrownCapacity(staging.bytes, bytes, growth);
    staging.memory.emplace(program_.context(), workspace_.queue(),
                           static_cast<size_t>(staging.bytes));
  }
  return staging.memory ? staging.memory->data() : nullptr;
}

size_t Transfers::WantedBytes(size_t port, const void* pointer) const {
  return pointer == nullptr ? 0 : static_cast<size_t>(workspace_.bytes(port));
}

void Transfers::Reserve(uint64_t input_bytes, uint64_t output_bytes) {
  Room(inputs_, input_bytes, Growth::kExact);
  Room(outputs_, output_bytes, Growth::kExact);
}

void Transfers::Finish() {
  Check(clFinish(workspace_.queue()), "run the model");
  if (!Failed()) inputs_are_in_use_ = false;
}

void Transfers::Write(const void* const* inputs) {
  // The device fetches one piece while the host stages the next.
  constexpr size_t kPieceBytes = size_t{1} << 20;
  const size_t count = workspace_.signature().inputs.size();
  uint64_t total = 0;
  for (size_t port = 0; port < count; ++port) total += StagedBytes(WantedBytes(port, inputs[port]));
  if (inputs_are_in_use_) Finish();
  if (Failed()) return;
  char* staging = Room(inputs_, total, Growth::kAhead);
  inputs_are_in_use_ = staging != nullptr;
  for (size_t port = 0; port < count; ++port) {
    const auto* source = static_cast<const char*>(inputs[port]);
    const size_t bytes = WantedBytes(port, source);
    for (size_t at = 0, size = 0; at < bytes; at += size) {
      size = staging == nullptr ? bytes : std::min(kPieceBytes, bytes - at);
      const void* piece =
          staging == nullptr ? source : std::memcpy(staging + at, source + at, size);
      Check(clEnqueueWriteBuffer(workspace_.queue(), workspace_.own(port).get(), CL_FALSE, at, size,
                                 piece, 0, nullptr, nullptr),
            "copy an input to the device");
    }
    if (staging != nullptr) staging += StagedBytes(bytes);
  }
}

void Transfers::Read(void* const* outputs) {
  const size_t first = workspace_.signature().inputs.size();
  // Calls `each` with every output that is wanted, its bytes and their offset in the staging.
  const auto for_each_output = [&](const auto& each) {
    uint64_t offset = 0;
    for (size_t output = 0; output < workspace_.signature().outputs.size(); ++output) {
      const size_t bytes = WantedBytes(first + output, outputs[output]);
      if (bytes > 0) each(output, bytes, offset);
      offset += StagedBytes(bytes);
    }
    return offset;
  };
  char* staging = Room(outputs_, for_each_output([](size_t, size_t, uint64_t) {}), Growth::kAhead);
  cl_int code = CL_SUCCESS;
  for_each_output([&](size_t output, size_t bytes, uint64_t offset) {
    if (code != CL_SUCCESS) return;
    code = clEnqueueReadBuffer(workspace_.queue(), workspace_.port_memory(first + output), CL_FALSE,
                               0, bytes, staging == nullptr ? outputs[output] : staging + offset, 0,
                               nullptr, nullptr);
  });
  Finish();
  Check(code, "copy an output from the device");
  if (staging == nullptr || Failed()) return;
  for_each_output([&](size_t output, size_t bytes, uint64_t offset) {
    std::memcpy(outputs[output], staging + offset, bytes);
  });
}

}  // namespace foldc::runtime
