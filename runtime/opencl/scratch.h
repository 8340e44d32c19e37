#ifndef FOLDC_RUNTIME_OPENCL_SCRATCH_H_
#define FOLDC_RUNTIME_OPENCL_SCRATCH_H_

#include <vector>

#include "runtime/opencl/memory.h"
#include "runtime/opencl/program.h"
#include "runtime/plan/block_layout.h"

namespace foldc::runtime {

// The most that a buffer may hold whose size a call decides: kernels address it with 32 bits.
uint64_t MostFreeBytes(const Device& device);
// Fails if it is more.
void CheckFreeBytes(uint64_t bytes, const Device& device);

// One execution's memory for each of a schedule's allocations. Those with blocks grow.
class Scratch {
 public:
  Scratch(const Program& program, cl_command_queue queue);

  // Makes room for the signature's blocks. Those that are live at `step` keep their contents.
  void Fit(size_t signature, const SizeTable& sizes, size_t step, Growth growth,
           cl_command_queue queue);

  bool Grows(size_t allocation) const;
  const Memory& memory(size_t allocation) const { return memory_[allocation]; }
  const BlockLayout& layout(size_t signature) const { return layouts_[signature]; }
  uint64_t own_bytes() const;

 private:
  // For every signature, once `signature` has the `next` layout.
  uint64_t WantedBytes(size_t allocation, size_t signature, const BlockLayout& next) const;
  void CheckRoom(size_t signature, const BlockLayout& next) const;
  void Adopt(size_t signature, BlockLayout next, size_t step, cl_command_queue queue);

  const Program& program_;
  std::vector<Memory> memory_;
  std::vector<size_t> growing_;       // The allocations with blocks.
  std::vector<BlockLayout> layouts_;  // For each signature.
  bool is_whole_ = true;              // Not after a failure to allocate.
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_SCRATCH_H_
