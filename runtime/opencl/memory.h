#ifndef FOLDC_RUNTIME_OPENCL_MEMORY_H_
#define FOLDC_RUNTIME_OPENCL_MEMORY_H_

#include <vector>

#include "runtime/opencl/opencl.h"
#include "runtime/plan/plan.h"

namespace foldc::runtime {

// Also of an image.
uint64_t BytesOf(const Allocation& allocation);

// Enqueues the filling. An empty buffer gets a few bytes, since OpenCL has none.
Owned<cl_mem> ZeroedBuffer(cl_context context, cl_command_queue queue, uint64_t bytes);

// The schedule's allocations: zeros, but for the packed weights.
std::vector<Owned<cl_mem>> Allocate(const Schedule& schedule, const Weights& weights,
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
