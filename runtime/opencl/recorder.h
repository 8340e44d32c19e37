// Qualcomm's recordable queues: a call's launches, enqueued again for the cost of one.
#ifndef FOLDC_RUNTIME_OPENCL_RECORDER_H_
#define FOLDC_RUNTIME_OPENCL_RECORDER_H_

#include <memory>
#include <utility>
#include <vector>

#include "runtime/opencl/device.h"
#include "runtime/opencl/grid.h"

namespace foldc::runtime {

// A recording fixes grids and arguments, so one is made when a call repeats a recent one in both.
// Once the driver refuses anything, nothing more is recorded.
class Recorder {
 public:
  // Null where the device offers none.
  static std::unique_ptr<Recorder> For(cl_context context, const Device& device);

  // These describe a call. Each kernel has its arguments set, and keeps them until Replay.
  void Begin();
  void AddLaunch(cl_kernel kernel, const Grid& grid);
  void AddArgument(uint64_t value) { key_.push_back(value); }

  // Whether the call is now enqueued.
  bool Replay(cl_command_queue queue);

 private:
  // As cl_ext_qcom.h has them, but for the lists of changes, which stay empty.
  using New = void*(CL_API_CALL*)(cl_command_queue, cl_int*);
  using Finish = cl_int(CL_API_CALL*)(void*);
  using Enqueue = cl_int(CL_API_CALL*)(cl_command_queue, void*, size_t, const void*, size_t,
                                       const void*, size_t, const void*, size_t, const void*,
                                       cl_uint, const cl_event*, cl_event*);
  struct Call {
    std::vector<uint64_t> key;
    std::vector<std::unique_ptr<void, Finish>> recordings;
  };

  bool Record(Call& call);

  New new_ = nullptr;
  Finish end_ = nullptr;
  Finish release_ = nullptr;
  Enqueue enqueue_ = nullptr;
  Owned<cl_command_queue> recordable_;
  size_t most_launches_ = 0;  // Of a recording.
  bool is_refused_ = false;

  std::vector<uint64_t> key_;
  std::vector<std::pair<cl_kernel, Grid>> launches_;
  std::array<Call, 4> recent_;  // State takes turns in two buffers, and so may a caller's data.
  size_t oldest_ = 0;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_RECORDER_H_
