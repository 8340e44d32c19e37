// A model running on an OpenCL device, inside foldc.
#ifndef FOLDC_DRIVER_DEVICE_DEVICE_MODEL_H_
#define FOLDC_DRIVER_DEVICE_DEVICE_MODEL_H_

#include <memory>
#include <string>
#include <vector>

#include "driver/device/build.h"
#include "driver/device/job.h"
#include "driver/device/tensor_ports.h"
#include "runtime/opencl/start.h"

namespace foldc {

struct DeviceRequest {
  std::string device = "opencl";  // Or "opencl:N"; or "cpu", which is the evaluator.
  KernelRequest kernels;
  bool no_cache = false;
};

// An OpenCL device, and how to generate kernels for it.
struct DeviceSetup {
  runtime::Device device;
  runtime::StartOptions start;
  CodegenOptions codegen;
};
absl::StatusOr<DeviceSetup> SetUpDevice(const DeviceRequest& request,
                                        absl::Span<const DimRange> dims = {});
// The same, with the nodes of the job's model that stay fp32.
absl::StatusOr<DeviceSetup> SetUpDevice(const DeviceRequest& request, const Job& job,
                                        Observer& observer);

class DeviceModel {
 public:
  // Starts the first of the setup's targets that works; later ones are not even generated.
  static absl::StatusOr<std::unique_ptr<DeviceModel>> Start(const Model& lowered,
                                                            const DeviceSetup& setup,
                                                            Observer& observer);
  // Compiles the job's model with `options`, unless it is compiled already.
  static absl::StatusOr<std::unique_ptr<DeviceModel>> Start(const Job& job,
                                                            const OptimizeOptions& options,
                                                            const DeviceSetup& setup,
                                                            Observer& observer);

  // Afterwards the inputs stay on the device, for execution().Enqueue and Profile.
  absl::StatusOr<std::vector<Datum>> Run(const Feed& given);
  // What the latest run left on the device.
  absl::StatusOr<std::vector<Datum>> ReadOutputs();
  // Runs again with the host memory of the latest Run, which it overwrites. May throw.
  void RunAgain();

  // The median, over `runs` runs, of the seconds that each step takes.
  absl::StatusOr<std::vector<double>> TimeSteps(int runs);

  const CompiledModel& compiled() const { return compiled_; }
  const std::vector<Port>& output_ports() const {
    return tensor_outputs_ ? tensor_outputs_->ports() : output_ports_;
  }
  runtime::Execution& execution() { return *execution_; }
  const runtime::Program& program() const { return *execution_->program(); }
  double start_seconds() const { return start_seconds_; }

 private:
  void NoteRejections(Observer& observer) const;
  // Makes tensors for those outputs that have none of the right shape. May throw.
  void FetchOutputs();
  absl::StatusOr<std::vector<Datum>> Outputs() const;

  CompiledModel compiled_;
  std::vector<Port> output_ports_;
  std::optional<TensorOutputs> tensor_outputs_;
  std::unique_ptr<runtime::Execution> execution_;
  double start_seconds_ = 0;
  std::vector<Tensor> inputs_;
  std::vector<const void*> input_pointers_;
  std::vector<Datum> outputs_;
  std::vector<void*> output_pointers_;
};

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_DEVICE_MODEL_H_
