#ifndef FOLDC_RUNTIME_OPENCL_DEVICE_H_
#define FOLDC_RUNTIME_OPENCL_DEVICE_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/opencl/opencl.h"
#include "runtime/plan/plan.h"

namespace foldc::runtime {

// Where a driver departs from the specification, or from the others.
struct Quirks {
  bool understates_group_size = false;  // It answers 256 for kernels that run with more.
  bool slowed_by_flushes = false;       // It starts each launch at once in any case.
  bool builds_one_at_a_time = false;    // Its compiler crashes on two programs of one context.
  uint64_t unreported_local_memory_bytes = 0;  // What it grants a work-group beyond its answer.
  bool fails_on_large_programs = false;
  size_t launches_per_flush = 16;  // A phone's watchdog ends a long batch.
};

struct Device {
  bool Has(Feature feature) const { return (features & feature) != 0; }

  cl_device_id id = nullptr;
  std::string name;
  std::string vendor;
  std::string platform;
  std::string version;
  std::string driver;
  uint32_t features = 0;
  Quirks quirks;
  uint32_t compute_units = 0;
  bool shares_host_memory = false;
  bool has_double = false;
  bool has_long = false;
  std::string sub_group_options;     // What lets a program shuffle in sub-groups; empty if nothing.
  uint32_t recordable_launches = 0;  // How many fit one of Qualcomm's recordings.
  uint64_t memory_bytes = 0;
  uint64_t max_allocation_bytes = 0;
  uint64_t local_memory_bytes = 0;
  uint64_t parameter_bytes = 0;
  uint64_t max_image_side = 0;  // 0 without images.
  uint64_t max_read_images = 0;
  uint64_t max_group_size = 0;
  std::array<size_t, 3> max_group_sides{};
};

Device DescribeDevice(cl_device_id id);

// Best first: discrete GPUs, other GPUs, CPUs. Fails if there is none.
std::vector<Device> ListDevices();

// An index into ListDevices.
Device DeviceAt(size_t index);

bool Meets(const Device& device, const Requirements& needs);

// The schedules whose requirements `device` meets, best first; all of them if there is none.
std::vector<const Schedule*> SuitedSchedules(const Plan& plan, const Device& device);

// Only a schedule for the device's own make counts on more than the driver reports.
uint64_t UsableLocalMemory(const Requirements& needs, const Device& device);

// The most work-items that a built kernel takes in a work-group.
uint64_t AllowedGroupSize(cl_kernel kernel, const Device& device);

// "it needs 256 work-items, and the device allows 128"
std::string Shortage(uint64_t needed, uint64_t offered, const char* what);

// Fails unless the limits that `device` reports leave room for `schedule`.
void CheckLimits(const Schedule& schedule, const Device& device);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_DEVICE_H_
