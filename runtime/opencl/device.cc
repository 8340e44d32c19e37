#include "runtime/opencl/device.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "runtime/opencl/memory.h"

namespace foldc::runtime {
namespace {

// From cl_nv_device_attribute_query.
constexpr cl_device_info kNvidiaMajor = 0x4000;
constexpr cl_device_info kNvidiaMinor = 0x4001;
// From cl_qcom_recordable_queues.
constexpr cl_device_info kRecordableLaunches = 0x41DE;

template <typename Result>
Result Property(cl_device_id id, cl_device_info name) {
  return Query<Result>(clGetDeviceInfo, id, name);
}

void Require(uint64_t needed, uint64_t offered, const char* what) {
  if (needed > offered) Fail(Shortage(needed, offered, what));
}

std::vector<cl_device_id> DevicesOf(cl_platform_id platform) {
  cl_uint count = 0;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> ids(count);
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr) != CL_SUCCESS)
    return {};
  return ids;
}

// The plan does not say which images a kernel writes, so all count as read.
void CheckImageCount(const Step& step, const Schedule& schedule, const Device& device) {
  const auto is_image = [&](const Argument& argument) {
    return argument.kind == Argument::Kind::kAllocation &&
           IsImage(schedule.allocations.at(argument.value));
  };
  const auto images = std::count_if(step.arguments.begin(), step.arguments.end(), is_image);
  Require(static_cast<uint64_t>(images), device.max_read_images, "images in one kernel");
}

bool Contains(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

// OpenCL C 1.2, the default, has only Intel's sub-groups.
std::string SubGroupOptions(const std::string& version, const std::string& extensions) {
  if (Contains(extensions + " ", "cl_intel_subgroups ")) return " -DHAS_INTEL_SHUFFLES";
  if (!Contains(extensions, "cl_khr_subgroup_shuffle")) return "";
  if (Contains(version, "OpenCL 2.")) return " -DHAS_SHUFFLES -cl-std=CL2.0";
  return Contains(version, "OpenCL 3.") ? " -DHAS_SHUFFLES -cl-std=CL3.0" : "";
}

void DescribeNvidia(Device& device) {
  const uint32_t capability =
      Property<cl_uint>(device.id, kNvidiaMajor) * 10 + Property<cl_uint>(device.id, kNvidiaMinor);
  device.quirks.understates_group_size = true;
  device.quirks.slowed_by_flushes = true;
  if (capability < 80) return;
  device.features |= capability == 90 ? kTensorCores | kWarpGroups : kTensorCores;
  uint64_t kilobytes = capability >= 90 && capability < 120 ? 227 : 99;
  if (capability == 80 || capability == 87) kilobytes = 163;
  device.quirks.unreported_local_memory_bytes =
      std::max(kilobytes * 1024, device.local_memory_bytes) - device.local_memory_bytes;
}

}  // namespace

Device DescribeDevice(cl_device_id id) {
  Device device;
  device.id = id;
  device.name = Property<std::string>(id, CL_DEVICE_NAME);
  device.vendor = Property<std::string>(id, CL_DEVICE_VENDOR);
  device.platform =
      Query<std::string>(clGetPlatformInfo, Property<cl_platform_id>(id, CL_DEVICE_PLATFORM),
                         cl_uint{CL_PLATFORM_NAME});
  device.version = Property<std::string>(id, CL_DEVICE_VERSION);
  device.driver = Property<std::string>(id, CL_DRIVER_VERSION);
  const auto extensions = Property<std::string>(id, CL_DEVICE_EXTENSIONS);
  if ((Property<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0) {
    device.features |= kGpu;
  }
  device.compute_units = Property<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  device.shares_host_memory = Property<cl_bool>(id, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  device.has_double = Contains(extensions, "cl_khr_fp64");
  device.has_long = Property<std::string>(id, CL_DEVICE_PROFILE) != "EMBEDDED_PROFILE" ||
                    Contains(extensions, "cles_khr_int64");
  device.sub_group_options = SubGroupOptions(device.version, extensions);
  if (Contains(extensions, "cl_qcom_recordable_queues") &&
      std::getenv("FOLDC_NO_RECORDING") == nullptr) {
    device.recordable_launches = Property<cl_uint>(id, kRecordableLaunches);
  }
  device.memory_bytes = Property<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE);
  device.max_allocation_bytes = Property<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device.local_memory_bytes = Property<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE);
  device.parameter_bytes = Property<size_t>(id, CL_DEVICE_MAX_PARAMETER_SIZE);
  if (Property<cl_bool>(id, CL_DEVICE_IMAGE_SUPPORT) != 0) {
    device.max_image_side = std::min(Property<size_t>(id, CL_DEVICE_IMAGE2D_MAX_WIDTH),
                                     Property<size_t>(id, CL_DEVICE_IMAGE2D_MAX_HEIGHT));
    device.max_read_images = Property<cl_uint>(id, CL_DEVICE_MAX_READ_IMAGE_ARGS);
  }
  device.max_group_size = Property<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  device.max_group_sides = Property<std::array<size_t, 3>>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  device.quirks.builds_one_at_a_time = device.platform == "Oclgrind";
  device.quirks.fails_on_large_programs = Contains(device.name, "Adreno");
  if (Contains(device.name, "PowerVR")) device.quirks.launches_per_flush = 4;
  if (Contains(extensions, "cl_nv_device_attribute_query")) DescribeNvidia(device);
  return device;
}

std::vector<Device> ListDevices() {
  // Loaders and drivers initialise here, and not all of them expect two threads to.
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  cl_uint count = 0;
  const cl_int code = clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(code == CL_SUCCESS ? count : 0);
  if (!platforms.empty())
    Check(clGetPlatformIDs(count, platforms.data(), nullptr), "list platforms");
  if (Failed()) return {};
  std::vector<Device> devices;
  for (cl_platform_id platform : platforms) {
    for (cl_device_id id : DevicesOf(platform)) {
      if (Property<cl_bool>(id, CL_DEVICE_AVAILABLE) != 0) devices.push_back(DescribeDevice(id));
    }
  }
  if (devices.empty()) {
    return Fail<std::vector<Device>>("there is no OpenCL device (" +
                                     CodeName(code == CL_SUCCESS ? CL_DEVICE_NOT_FOUND : code) +
                                     ")" + kHowToInstallOpenCl);
  }
  const auto rank = [](const Device& device) {
    if (!device.Has(kGpu)) return 2;
    return device.shares_host_memory ? 1 : 0;
  };
  std::stable_sort(devices.begin(), devices.end(),
                   [&](const Device& a, const Device& b) { return rank(a) < rank(b); });
  return devices;
}

Device DeviceAt(size_t index) {
  const std::vector<Device> devices = ListDevices();
  if (index < devices.size()) return devices[index];
  std::string message = "there is no OpenCL device " + std::to_string(index) + ", only";
  for (size_t i = 0; i < devices.size(); ++i) {
    message += (i == 0 ? " " : ", ") + std::to_string(i) + " (" + devices[i].name + ")";
  }
  return Fail<Device>(message);
}

bool Meets(const Device& device, const Requirements& needs) {
  const std::string names = device.vendor + " " + device.name;
  const auto is_named = [&](const std::string& name) {
    return names.find(name) != std::string::npos;
  };
  return (needs.features & ~device.features) == 0 &&
         (needs.names.empty() || std::any_of(needs.names.begin(), needs.names.end(), is_named));
}

std::vector<const Schedule*> SuitedSchedules(const Plan& plan, const Device& device) {
  std::vector<const Schedule*> all;
  std::vector<const Schedule*> suited;
  for (const Schedule& schedule : plan.schedules) {
    all.push_back(&schedule);
    if (Meets(device, schedule.needs)) suited.push_back(&schedule);
  }
  return suited.empty() ? all : suited;
}

uint64_t UsableLocalMemory(const Requirements& needs, const Device& device) {
  const bool is_own_make = (needs.features & kTensorCores) != 0;
  return device.local_memory_bytes +
         (is_own_make ? device.quirks.unreported_local_memory_bytes : 0);
}

uint64_t AllowedGroupSize(cl_kernel kernel, const Device& device) {
  if (device.quirks.understates_group_size) return device.max_group_size;
  return Query<size_t>(clGetKernelWorkGroupInfo, kernel, device.id,
                       cl_uint{CL_KERNEL_WORK_GROUP_SIZE});
}

std::string Shortage(uint64_t needed, uint64_t offered, const char* what) {
  return "it needs " + std::to_string(needed) + " " + what + ", and the device allows " +
         std::to_string(offered);
}

void CheckLimits(const Schedule& schedule, const Device& device) {
  if (schedule.needs_double && !device.has_double) {
    return Fail("it needs double precision (cl_khr_fp64), which the device lacks");
  }
  if (schedule.needs_long && !device.has_long) {
    return Fail("it needs 64-bit integers (cles_khr_int64), which the device lacks");
  }
  Require(schedule.local_memory_bytes, UsableLocalMemory(schedule.needs, device),
          "bytes of local memory");
  Require(schedule.parameter_bytes, device.parameter_bytes, "bytes of kernel arguments");
  uint64_t total = 0;
  for (const Allocation& allocation : schedule.allocations) {
    Require(std::max(allocation.width, allocation.height), device.max_image_side,
            "texels on an image's side");
    Require(BytesOf(allocation), device.max_allocation_bytes,
            "bytes of device memory in one piece");
    total += BytesOf(allocation);
  }
  Require(total, device.memory_bytes, "bytes of device memory");
  for (const std::vector<Step>& steps : schedule.steps) {
    for (const Step& step : steps) {
      CheckImageCount(step, schedule, device);
      Require(step.local[0] * step.local[1] * step.local[2], device.max_group_size,
              "work-items in a work-group");
      for (size_t axis = 0; axis < 3; ++axis) {
        Require(step.local[axis], device.max_group_sides[axis],
                "work-items on a work-group's side");
      }
    }
  }
}

}  // namespace foldc::runtime
