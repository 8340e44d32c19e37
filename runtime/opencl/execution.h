// Calls of a Program, one after another. Every method may fail: see runtime/base/error.h.
//
//   const std::lock_guard lock(execution);       // If other threads use it too.
//   execution.SetShapes(kAnySignature, shapes);
//   execution.Submit(inputs);
//   ... make room for execution.bytes(port) of each output ...
//   execution.ReadOutputs(outputs);
#ifndef FOLDC_RUNTIME_OPENCL_EXECUTION_H_
#define FOLDC_RUNTIME_OPENCL_EXECUTION_H_

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/opencl/carried_state.h"
#include "runtime/opencl/executable.h"
#include "runtime/opencl/transfers.h"

namespace foldc::runtime {

// Owns a queue, scratch memory, buffers for the ports, and the state. Ports are numbered inputs
// first, then outputs. A call from a second thread waits; separate Executions run side by side.
class Execution {
 public:
  // `queue` runs in order, in the program's context. Without one it makes its own.
  explicit Execution(std::shared_ptr<const Program> program, cl_command_queue queue = nullptr);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  // Keeps other threads out for several calls.
  void lock() const { mutex_.lock(); }
  void unlock() const { mutex_.unlock(); }

  // Checks the inputs' shapes, and makes them those of the runs that follow. There is one for each
  // input; a null list, or null dims, stands for a pinned shape or for that of the state.
  void SetShapes(size_t signature, const Dims* shapes = nullptr);
  // Allocates now what calls with shapes up to these need, but for sizes that the data decides.
  void Reserve(size_t signature, const Dims* shapes);

  // Enqueues a run on host memory, which must last until ReadOutputs or Finish. There is one
  // pointer for each input; a null one leaves that input as it is on the device.
  void Submit(const void* const* inputs);
  // Enqueues a run on device memory. There is one buffer for each port; a null one, or a null list,
  // stands for the execution's own, which Submit and ReadOutputs use.
  void Enqueue(const cl_mem* ports = nullptr);
  // Waits, and copies each output whose pointer is not null.
  void ReadOutputs(void* const* outputs);
  void Finish();

  // Where the data decides a size, the shape has -1 and the bytes are -1 until a run is enqueued.
  const std::vector<int64_t>& shape(size_t port) const { return workspace_.shape(port); }
  int64_t bytes(size_t port) const { return workspace_.bytes(port); }
  // What the latest run used for the port. The next call may replace it.
  cl_mem buffer(size_t port) const { return workspace_.port_memory(port); }

  // The next run's random operators start from this. It is 0 at first, and each run advances it.
  void SetSeed(uint64_t seed);

  // From now on, what a run leaves in the execution's buffer for `output` is the next run's
  // `input`. The pairs of Plan::state are carried from the start.
  void Carry(size_t output, size_t input);
  bool IsCarried(size_t port) const;
  // Makes the state empty along the axes that grow, and otherwise zeros.
  void ResetState();
  // How many positions the state that is appended to holds, and keeping only the first of them.
  int64_t StateLength() const;
  void RewindState(int64_t length);

  // Runs on the execution's own buffers. Returns the seconds that the device spent on each step.
  std::vector<double> Profile();
  // Launches what is safe to launch on zeros, to see that the driver takes it, and waits.
  void TryLaunches();

  const std::shared_ptr<const Program>& program() const { return program_; }
  cl_command_queue queue() const { return queue_.get(); }
  size_t signature() const { return workspace_.signature_index(); }
  // Of scratch, ports and state; the weights are the program's.
  uint64_t device_bytes() const { return workspace_.device_bytes(); }

 private:
  enum class Phase : uint8_t { kNoShapes, kReady, kHasResults };

  void CompleteShapes(size_t index, const Dims* given, InputShapes& shapes) const;
  void ReserveFor(size_t signature, const InputShapes& shapes);
  void Begin(const cl_mem* ports, const void* const* inputs);
  void LaunchAll();

  mutable std::recursive_mutex mutex_;
  std::shared_ptr<const Program> program_;
  Owned<cl_command_queue> queue_;
  Workspace workspace_;
  Transfers transfers_;
  CarriedState state_;
  std::vector<Executable> executables_;  // For each signature.
  InputShapes shapes_;                   // Of the coming run.
  Phase phase_ = Phase::kNoShapes;
  bool state_is_newer_ = false;  // Than its shapes in shapes_.
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_EXECUTION_H_
