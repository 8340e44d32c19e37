#ifndef FOLDC_RUNTIME_OPENCL_TRANSFERS_H_
#define FOLDC_RUNTIME_OPENCL_TRANSFERS_H_

#include <optional>

#include "runtime/opencl/workspace.h"

namespace foldc::runtime {

// Copies between the caller's memory and a workspace's own buffers. A device with memory of its own
// is reached through page-locked memory, which is faster. Null pointers are skipped.
class Transfers {
 public:
  Transfers(const Program& program, const Workspace& workspace)
      : program_(program), workspace_(workspace) {}

  // What a port of `bytes` takes of the room that Reserve makes.
  static uint64_t StagedBytes(uint64_t bytes) { return (bytes + 255) / 256 * 256; }
  void Reserve(uint64_t input_bytes, uint64_t output_bytes);

  // Does not wait.
  void Write(const void* const* inputs);
  // Waits for the whole queue.
  void Read(void* const* outputs);
  void Finish();

 private:
  struct Staging {
    std::optional<PinnedMemory> memory;
    uint64_t bytes = 0;
  };

  // Null if there is no such memory.
  char* Room(Staging& staging, uint64_t bytes, Growth growth);
  size_t WantedBytes(size_t port, const void* pointer) const;

  const Program& program_;
  const Workspace& workspace_;
  Staging inputs_;
  Staging outputs_;
  bool inputs_are_in_use_ = false;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_TRANSFERS_H_
