#ifndef FOLDC_RUNTIME_OPENCL_DEVICE_H_
#define FOLDC_RUNTIME_OPENCL_DEVICE_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/opencl/opencl.h"
#include "runtime/plan/plan.h"

namespace foldc::runtime {

struct Device {
  bool is_hopper() const { return nvidia_capability == 90; }

  cl_device_id id = nullptr;
  std::string name;
  std::string platform;
  std::string version;
  std::string driver;
  DeviceClass device_class = DeviceClass::kCpu;
  uint32_t nvidia_capability = 0;  // 90 for compute capability 9.0; 0 for other makes.
  uint32_t compute_units = 0;
  bool shares_host_memory = false;
  bool has_double = false;
  uint64_t memory_bytes = 0;
  uint64_t max_allocation_bytes = 0;
  uint64_t local_memory_bytes = 0;
  uint64_t parameter_bytes = 0;
  uint64_t max_image_side = 0;  // 0 without images.
  uint64_t max_group_size = 0;
  std::array<size_t, 3> max_group_sides{};
};

// "nvidia", "gpu" or "cpu"
const char* ClassName(DeviceClass device_class);
// The same, or "hopper".
const char* TargetName(const Schedule& schedule);

Device DescribeDevice(cl_device_id id);

// Best first: discrete GPUs, other GPUs, CPUs. Throws if there is none.
std::vector<Device> ListDevices();

// An index into ListDevices.
Device DeviceAt(size_t index);

// NVIDIA's driver reports 48 KB, yet grants its own schedule what the hardware has for one block.
uint64_t UsableLocalMemory(DeviceClass schedule_class, const Device& device);

// Throws unless the limits that `device` reports leave room for `schedule`.
void CheckLimits(const Schedule& schedule, const Device& device);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_DEVICE_H_
