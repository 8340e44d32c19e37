// OpenCL's objects with owners, and its error codes with names.
#ifndef FOLDC_RUNTIME_OPENCL_OPENCL_H_
#define FOLDC_RUNTIME_OPENCL_OPENCL_H_

#include <memory>
#include <string>
#include <type_traits>

#include "runtime/base/error.h"
#include "runtime/opencl/loader.h"

namespace foldc::runtime {

struct Release {
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_mem memory) const { clReleaseMemObject(memory); }
  void operator()(cl_program program) const { clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
  void operator()(cl_event event) const { clReleaseEvent(event); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// "CL_OUT_OF_RESOURCES"
std::string CodeName(cl_int code);

void FailWithCode(cl_int code, const std::string& action);

inline void Check(cl_int code, const char* action) {
  if (code != CL_SUCCESS) FailWithCode(code, action);
}

// Another owner of an object, by one of the clRetain functions.
template <typename Function, typename Handle>
Owned<Handle> Shared(const char* action, Function retain, Handle handle) {
  if (!Failed()) Check(retain(handle), action);
  return Owned<Handle>(Failed() ? nullptr : handle);
}

// Calls one of the clCreate functions, whose last parameter receives the error code.
template <typename Function, typename... Arguments>
auto Make(const char* action, Function create, Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  Owned<decltype(create(arguments..., &code))> object(Failed() ? nullptr
                                                               : create(arguments..., &code));
  Check(code, action);
  return object;
}

inline Owned<cl_command_queue> MakeQueue(cl_context context, cl_device_id device,
                                         cl_command_queue_properties properties = 0) {
  return Make("create a queue", clCreateCommandQueue, context, device, properties);
}

// For work that gives the device the caller's memory, which it must not use after a failure.
template <typename Work>
void FinishIfFails(cl_command_queue queue, const Work& work) {
  std::string error;
  if (Guard(error, work)) return;
  clFinish(queue);
  Fail(error);
}

// Calls one of the clGet...Info functions. Gives zero, or "", for what the driver does not know.
template <typename Result, typename Function, typename... Arguments>
Result Query(Function get, Arguments... arguments) {
  Result result{};
  if constexpr (std::is_same_v<Result, std::string>) {
    size_t size = 0;
    if (get(arguments..., 0, nullptr, &size) != CL_SUCCESS) return result;
    result.resize(size);
    if (get(arguments..., size, result.data(), nullptr) != CL_SUCCESS) return {};
    result.erase(result.find_last_not_of(std::string(" \n\0", 3)) + 1);
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
    if (get(arguments..., sizeof(Result), static_cast<void*>(&result), nullptr) != CL_SUCCESS)
      return {};
  }
  return result;
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_OPENCL_H_
