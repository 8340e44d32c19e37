// Preloaded in front of the real OpenCL, this acts out the faults that $OPENCL_FAULTS lists, and
// appends the calls that tests count to the file $OPENCL_LOG. $OPENCL_CALLS_TO_FAILURE counts down
// the calls that allocate or enqueue, and the one that takes it to zero fails.
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace {

bool Has(const char* fault) {
  const char* faults = std::getenv("OPENCL_FAULTS");
  return faults != nullptr && std::strstr(faults, fault) != nullptr;
}

// Also logs the call.
template <typename Function>
Function* Real(Function* /*own*/, const char* name) {
  const char* path = std::getenv("OPENCL_LOG");
  if (std::FILE* log = path == nullptr ? nullptr : std::fopen(path, "a")) {
    std::fprintf(log, "%s\n", name);
    std::fclose(log);
  }
  static void* const loader = dlopen(REAL_LOADER, RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(loader, name));
}
#define REAL(name) Real(name, #name)

template <typename Value>
cl_int Answer(void* result, Value value) {
  std::memcpy(result, &value, sizeof(value));
  return CL_SUCCESS;
}

bool IsTheFailingCall() {
  constexpr const char* kCounter = "OPENCL_CALLS_TO_FAILURE";
  const char* text = std::getenv(kCounter);
  const int left = text == nullptr ? 0 : std::stoi(text);
  if (left > 0) setenv(kCounter, std::to_string(left - 1).c_str(), 1);
  return left == 1;
}

cl_int AnswerText(const std::string& text, void* result, size_t* size) {
  if (size != nullptr) *size = text.size() + 1;
  if (result != nullptr) std::memcpy(result, text.c_str(), text.size() + 1);
  return CL_SUCCESS;
}

// A stand-in for cl_qcom_recordable_queues. A launch keeps the arguments that it was recorded with.
struct RecordedLaunch {
  cl_kernel kernel;
  std::vector<size_t> global;
  std::vector<size_t> local;
};
using Recording = std::vector<RecordedLaunch>;
constexpr cl_device_info kRecordableLaunches = 0x41DE;
constexpr cl_command_queue_properties kRecordableQueue = 1U << 30;
constexpr cl_uint kLongestRecording = 3;
cl_command_queue recordable_queue = nullptr;
Recording* open_recording = nullptr;

void* NewRecording(cl_command_queue queue, cl_int* code) {
  const bool works = queue == recordable_queue && !Has("refuses_recordings");
  *code = works ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
  return open_recording = works ? new Recording : nullptr;
}

cl_int Record(cl_kernel kernel, const size_t* global, const size_t* local) {
  if (open_recording == nullptr || open_recording->size() == kLongestRecording)
    return CL_INVALID_OPERATION;
  cl_kernel (*const clone)(cl_kernel, cl_int*) = nullptr;
  open_recording->push_back(
      {Real(clone, "clCloneKernel")(kernel, nullptr), {global, global + 3}, {local, local + 3}});
  return CL_SUCCESS;
}

cl_int EndRecording(void* /*recording*/) {
  open_recording = nullptr;
  return CL_SUCCESS;
}

cl_int ReleaseRecording(void* recording) {
  delete static_cast<Recording*>(recording);
  return CL_SUCCESS;
}

cl_int EnqueueRecording(cl_command_queue queue, void* recording, size_t, const void*, size_t,
                        const void*, size_t, const void*, size_t, const void*, cl_uint,
                        const cl_event*, cl_event*) {
  static const auto enqueue = REAL(clEnqueueNDRangeKernel);
  Real(EnqueueRecording, "clEnqueueRecordingQCOM");
  for (const auto& [kernel, global, local] : *static_cast<Recording*>(recording))
    enqueue(queue, kernel, 3, nullptr, global.data(), local.data(), 0, nullptr, nullptr);
  return CL_SUCCESS;
}

// Faults named late_ spare the first model that a process starts.
int contexts = 0;
int unflushed_launches = 0;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  return Has("no_platform") ? -1001 : REAL(clGetPlatformIDs)(room, platforms, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void* result,
                       size_t* size) {
  if (name == CL_DEVICE_MAX_READ_IMAGE_ARGS && Has("one_image")) return Answer(result, cl_uint{1});
  if (name == CL_DEVICE_IMAGE_SUPPORT && Has("no_images")) return Answer<cl_bool>(result, CL_FALSE);
  if (name == CL_DEVICE_IMAGE2D_MAX_WIDTH && Has("narrow_images"))
    return Answer<size_t>(result, 300);
  if (name == CL_DEVICE_PROFILE && Has("embedded"))
    return AnswerText("EMBEDDED_PROFILE", result, size);
  if (name == CL_DEVICE_EXTENSIONS && Has("no_extensions")) return AnswerText("", result, size);
  if (name == CL_DEVICE_EXTENSIONS && Has("adreno"))
    return AnswerText("cl_qcom_recordable_queues", result, size);
  if (name == CL_DEVICE_NAME && Has("adreno"))
    return AnswerText("QUALCOMM Adreno(TM) 640", result, size);
  if (name == kRecordableLaunches && Has("adreno")) return Answer(result, kLongestRecording);
  if (name == CL_DEVICE_TYPE && Has("is_gpu"))
    return Answer<cl_device_type>(result, CL_DEVICE_TYPE_GPU);
  if (name == CL_DEVICE_HOST_UNIFIED_MEMORY && Has("is_gpu"))
    return Answer<cl_bool>(result, CL_FALSE);
  if (name == CL_DEVICE_GLOBAL_MEM_SIZE && Has("small_memory"))
    return Answer<cl_ulong>(result, 100);
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE && Has("small_groups"))
    return Answer<size_t>(result, 1);
  const cl_int code = REAL(clGetDeviceInfo)(device, name, room, result, size);
  if (name == CL_DRIVER_VERSION && result != nullptr && Has("new_driver")) Answer(result, '#');
  return code;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, size_t room, void* result,
                                size_t* size) {
  if (name == CL_KERNEL_WORK_GROUP_SIZE && Has("heavy_kernels")) return Answer<size_t>(result, 1);
  if (name == CL_KERNEL_WORK_GROUP_SIZE && Has("mali_kernels")) return Answer<size_t>(result, 64);
  return REAL(clGetKernelWorkGroupInfo)(kernel, device, name, room, result, size);
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* user_data,
                           cl_int* code) {
  ++contexts;
  return REAL(clCreateContext)(properties, count, devices, notify, user_data, code);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int* code) {
  cl_command_queue queue =
      REAL(clCreateCommandQueue)(context, device, properties & ~kRecordableQueue, code);
  if ((properties & kRecordableQueue) != 0) recordable_queue = queue;
  return queue;
}

void* clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
  const std::string wanted = name;
  if (wanted == "clNewRecordingQCOM") return reinterpret_cast<void*>(NewRecording);
  if (wanted == "clEndRecordingQCOM") return reinterpret_cast<void*>(EndRecording);
  if (wanted == "clReleaseRecordingQCOM") return reinterpret_cast<void*>(ReleaseRecording);
  if (wanted == "clEnqueueRecordingQCOM") return reinterpret_cast<void*>(EnqueueRecording);
  return REAL(clGetExtensionFunctionAddressForPlatform)(platform, name);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                      cl_int* code) {
  if (!IsTheFailingCall() && !Has("no_memory") &&
      !(Has("no_pinning") && (flags & CL_MEM_ALLOC_HOST_PTR) != 0)) {
    return REAL(clCreateBuffer)(context, flags, bytes, host, code);
  }
  if (code != nullptr) *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** sources,
                                     const size_t* sizes, cl_int* code) {
  const char* broken = "#error planted_fault\n";
  int kernels = 0;
  for (const char* at = sources[0]; (at = std::strstr(at + 1, "void KERNEL(entry)")) != nullptr;)
    ++kernels;
  if (Has("bad_compiler") || (Has("late_build") && contexts > 1) || (Has("adreno") && kernels > 2))
    return REAL(clCreateProgramWithSource)(context, 1, &broken, nullptr, code);
  return REAL(clCreateProgramWithSource)(context, count, sources, sizes, code);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* sizes, const unsigned char** binaries,
                                     cl_int* statuses, cl_int* code) {
  if (Has("refuses_binaries")) return nullptr;
  return REAL(clCreateProgramWithBinary)(context, count, devices, sizes, binaries, statuses, code);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  if (IsTheFailingCall()) return CL_OUT_OF_RESOURCES;
  return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  static int launches = 0;
  if (queue == recordable_queue && open_recording != nullptr) return Record(kernel, global, local);
  if (Has("short_launches") && global[0] > 20000) return CL_OUT_OF_RESOURCES;
  if (Has("watchdog") && ++unflushed_launches > 16) return CL_OUT_OF_RESOURCES;
  if ((Has("always_idle") || (Has("late_idleness") && contexts > 1)) && event == nullptr)
    return CL_SUCCESS;
  if (IsTheFailingCall()) return CL_OUT_OF_RESOURCES;
  if (Has("every_launch") || (Has("first_launch") && launches++ == 0)) return CL_OUT_OF_RESOURCES;
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, wait_count,
                                      wait_list, event);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* code) {
  if (!IsTheFailingCall()) return REAL(clCreateKernel)(program, name, code);
  *code = CL_OUT_OF_RESOURCES;
  return nullptr;
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t bytes, void* host, cl_uint wait_count, const cl_event* wait_list,
                           cl_event* event) {
  if (IsTheFailingCall()) return CL_OUT_OF_RESOURCES;
  return REAL(clEnqueueReadBuffer)(queue, buffer, blocks, offset, bytes, host, wait_count,
                                   wait_list, event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target,
                           size_t source_offset, size_t target_offset, size_t bytes,
                           cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  if (IsTheFailingCall()) return CL_OUT_OF_RESOURCES;
  return REAL(clEnqueueCopyBuffer)(queue, source, target, source_offset, target_offset, bytes,
                                   wait_count, wait_list, event);
}

cl_int clFlush(cl_command_queue queue) {
  unflushed_launches = 0;
  return REAL(clFlush)(queue);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
