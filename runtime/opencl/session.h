// A plan, ready to run on one device. Every method may throw: see runtime/base/error.h.
#ifndef FOLDC_RUNTIME_OPENCL_SESSION_H_
#define FOLDC_RUNTIME_OPENCL_SESSION_H_

#include <optional>
#include <string>
#include <vector>

#include "runtime/opencl/executable.h"

namespace foldc::runtime {

struct SessionOptions {
  // The first of these that is set decides where the session runs.
  cl_command_queue queue = nullptr;
  cl_context context = nullptr;  // On its first device.
  size_t device = 0;             // An index into ListDevices.

  std::string cache_folder;  // Empty for none.
};

// "nvidia", "gpu" or "cpu"
const char* ClassName(DeviceClass device_class);
// The same, or "hopper".
const char* TargetName(const Schedule& schedule);

// Ports are numbered inputs first, then outputs.
const Port& PortAt(const Signature& signature, size_t port);

// One call at a time. Separate sessions are independent.
class Session {
 public:
  // Takes the first schedule that works on the device. The plan must outlive the session; the
  // weights need not.
  Session(const Plan& plan, const Weights& weights, const SessionOptions& options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Runs on host memory and waits. There is one pointer for each port, inputs first, to as many
  // bytes as the port has; a null one leaves that port's data on the device.
  void Run(size_t signature, void* const* ports);

  // Enqueues a run on device memory. There is one buffer for each port, inputs first; a null one,
  // or a null list, stands for the session's own, which Run reads and writes.
  void Enqueue(size_t signature, const cl_mem* ports = nullptr);
  void Finish() const;
  // Copies the outputs that are not null in `ports` from the session's own buffers, and waits.
  void ReadOutputs(size_t signature, void* const* ports);

  // From now on, what a run leaves in the session's buffer for `output` is the next run's `input`.
  void Carry(size_t output, size_t input);
  bool IsCarried(size_t port) const;
  // Sets the carried inputs to zeros.
  void ResetCarried();

  // Runs on the session's own buffers. Returns the seconds that the device spent on each step.
  std::vector<double> Profile(size_t signature);

  const Device& device() const { return device_; }
  cl_context context() const { return context_.get(); }
  cl_command_queue queue() const { return queue_.get(); }
  const Schedule& schedule() const { return *schedule_; }
  size_t programs_built() const { return programs_built_; }
  // Why each better schedule was passed over.
  const std::vector<std::string>& rejections() const { return rejections_; }

 private:
  struct PortMemory {
    Owned<cl_mem> buffer;  // Large enough for every signature.
    size_t bytes = 0;
    size_t staging_offset = 0;
  };
  struct Link {
    size_t output_port;
    size_t input_port;
    bool is_due = false;  // The output holds a result that has not become the input yet.
  };

  void Connect(const SessionOptions& options);
  void AllocatePorts();
  void Load(const Schedule& schedule, const Weights& weights, const std::string& cache_folder,
            bool has_fallback);
  void BindPorts(size_t signature, const cl_mem* ports);
  void AdvanceLinks();
  void WriteInputs(size_t signature, void* const* ports);
  char* Staging(size_t port) const;

  const Plan& plan_;
  size_t input_count_;
  Device device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::vector<PortMemory> ports_;
  std::optional<PinnedMemory> staging_;
  std::vector<Link> links_;
  const Schedule* schedule_ = nullptr;
  std::vector<Owned<cl_mem>> allocations_;
  std::vector<Executable> executables_;
  size_t programs_built_ = 0;
  std::vector<std::string> rejections_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_SESSION_H_
