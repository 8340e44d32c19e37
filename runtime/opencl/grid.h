#ifndef FOLDC_RUNTIME_OPENCL_GRID_H_
#define FOLDC_RUNTIME_OPENCL_GRID_H_

#include <algorithm>
#include <array>

#include "runtime/opencl/opencl.h"

namespace foldc::runtime {

// The work-items of one launch.
struct Grid {
  std::array<size_t, 3> global{1, 1, 1};
  std::array<size_t, 3> local{};  // Zeros leave it to the driver.
  size_t first = 0;               // Of the first axis.

  // The next `most` work-items from `from` on, or all that are left.
  Grid Part(size_t from, size_t most) const {
    return {{std::min(most, global[0] - from), global[1], global[2]}, local, from};
  }

  cl_int Enqueue(cl_command_queue queue, cl_kernel kernel, cl_event* event) const {
    const size_t offset[3] = {first, 0, 0};
    return clEnqueueNDRangeKernel(queue, kernel, 3, first == 0 ? nullptr : offset, global.data(),
                                  local[0] == 0 ? nullptr : local.data(), 0, nullptr, event);
  }
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_GRID_H_
