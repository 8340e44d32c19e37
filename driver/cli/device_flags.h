// The flags that the commands for OpenCL share.
#ifndef FOLDC_DRIVER_CLI_DEVICE_FLAGS_H_
#define FOLDC_DRIVER_CLI_DEVICE_FLAGS_H_

#include "driver/cli/command.h"
#include "driver/device/device_model.h"

namespace foldc::cli {

void DeclareKernelFlags(Flags& flags, KernelRequest& request);

// --device and --no-cache.
void DeclareDeviceChoice(Flags& flags, DeviceRequest& request, bool allows_evaluator);

// Both of the above.
void DeclareDeviceFlags(Flags& flags, DeviceRequest& request, bool allows_evaluator);

// The same for a command that also takes a .foldc file.
void DeclareRunFlags(Flags& flags, JobRequest& job, DeviceRequest& request, bool allows_evaluator);

// The model's flags and --input.
void DeclareJobFlags(Flags& flags, JobRequest& request);

// For commands that make up the inputs that no file gives.
class RandomJobFlags {
 public:
  void Declare(Flags& flags);
  absl::StatusOr<Job> Load(Console& console, std::vector<std::string> samples = {});
  JobRequest& request() { return request_; }

 private:
  JobRequest request_;
  int64_t seed_ = 0;
};

}  // namespace foldc::cli

#endif  // FOLDC_DRIVER_CLI_DEVICE_FLAGS_H_
