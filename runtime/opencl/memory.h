#ifndef FOLDC_RUNTIME_OPENCL_MEMORY_H_
#define FOLDC_RUNTIME_OPENCL_MEMORY_H_

#include <vector>

#include "runtime/opencl/opencl.h"
#include "runtime/plan/plan.h"

namespace foldc::runtime {

bool IsImage(const Allocation& allocation);
bool HoldsWeights(const Allocation& allocation);
// Also of an image.
uint64_t BytesOf(const Allocation& allocation);

// A buffer or an image, or nothing.
class Memory {
 public:
  Memory() = default;
  Memory(Owned<cl_mem> handle, uint64_t bytes);

  cl_mem get() const { return handle_.get(); }
  uint64_t bytes() const { return bytes_; }
  // Tells it from every other, which a handle does not: drivers use those again. Never 0.
  uint64_t serial() const { return serial_; }

 private:
  Owned<cl_mem> handle_;
  uint64_t bytes_ = 0;
  uint64_t serial_ = 0;
};

// These enqueue the filling. An empty buffer gets a few bytes, since OpenCL has none.
Memory ZeroedBuffer(cl_context context, cl_command_queue queue, uint64_t bytes);
Memory ZeroedImage(cl_context context, cl_command_queue queue, const Allocation& allocation);
void EnqueueZeros(cl_command_queue queue, cl_mem buffer, uint64_t bytes, const char* action);

void EnqueueCopy(cl_command_queue queue, const Memory& source, uint64_t source_offset,
                 const Memory& target, uint64_t target_offset, uint64_t bytes);

// For each of the schedule's allocations, its packed weights or null.
std::vector<Owned<cl_mem>> UploadWeights(const Schedule& schedule, const Weights& weights,
                                         cl_context context, cl_command_queue queue);

// Host memory that a device reads and writes directly, or none if the driver has too little.
class PinnedMemory {
 public:
  PinnedMemory(cl_context context, cl_command_queue queue, size_t bytes);
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory();

  char* data() const { return static_cast<char*>(data_); }

 private:
  cl_command_queue queue_;
  Owned<cl_mem> buffer_;
  void* data_ = nullptr;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_MEMORY_H_
