// OpenCL's header and functions. Unless FOLDC_LINK_OPENCL is defined, the library is not linked but
// opened at the first call, so that a program starts where there is none.
#ifndef FOLDC_RUNTIME_OPENCL_LOADER_H_
#define FOLDC_RUNTIME_OPENCL_LOADER_H_

#if defined(__APPLE__) && !__has_include(<CL/cl.h>)
#define CL_SILENCE_DEPRECATION
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#include <string>
#include <type_traits>

namespace foldc::runtime {

inline constexpr const char* kHowToInstallOpenCl =
    "\n  remedy: on Debian or Ubuntu, apt install pocl-opencl-icd for the CPU, intel-opencl-icd or "
    "mesa-opencl-icd for an Intel or AMD GPU, or ocl-icd-libopencl1 beside NVIDIA's driver; with "
    "conda, conda install -c conda-forge pocl ocl-icd-system";

#ifndef FOLDC_LINK_OPENCL

using AnyFunction = void (*)();
// Fails if there is no library, or it lacks the function.
AnyFunction LoadOpenClFunction(const char* name);

// Is called in place of a function that failed to load, where that does not throw.
template <typename Result, typename... Parameters>
Result CL_API_CALL Unloaded(Parameters... /*unused*/) {
  if constexpr (std::is_pointer_v<Result>) {
    return nullptr;
  } else {
    return CL_INVALID_OPERATION;
  }
}

#ifndef _WIN32
// The file that provides OpenCL; empty if there is none.
std::string OpenClLibraryPath();
#endif

// An object that hides the function of that name, and is called just as it is.
// NOLINTBEGIN(bugprone-macro-parentheses,google-explicit-constructor)
#define FOLDC_LOADED(name)                                                               \
  struct Loaded_##name {                                                                 \
    using Pointer = decltype(&::name);                                                   \
    operator Pointer() const {                                                           \
      static const auto function = reinterpret_cast<Pointer>(LoadOpenClFunction(#name)); \
      if (function != nullptr) return function;                                          \
      LoadOpenClFunction(#name);                                                         \
      return Unloaded;                                                                   \
    }                                                                                    \
  };                                                                                     \
  inline constexpr Loaded_##name name{};
FOLDC_LOADED(clBuildProgram)
FOLDC_LOADED(clCreateBuffer)
FOLDC_LOADED(clCreateCommandQueue)
FOLDC_LOADED(clCreateContext)
FOLDC_LOADED(clCreateImage)
FOLDC_LOADED(clCreateKernel)
FOLDC_LOADED(clCreateProgramWithBinary)
FOLDC_LOADED(clCreateProgramWithSource)
FOLDC_LOADED(clEnqueueBarrierWithWaitList)
FOLDC_LOADED(clEnqueueCopyBuffer)
FOLDC_LOADED(clEnqueueCopyBufferRect)
FOLDC_LOADED(clEnqueueFillBuffer)
FOLDC_LOADED(clEnqueueFillImage)
FOLDC_LOADED(clEnqueueMapBuffer)
FOLDC_LOADED(clEnqueueMarkerWithWaitList)
FOLDC_LOADED(clEnqueueNDRangeKernel)
FOLDC_LOADED(clEnqueueReadBuffer)
FOLDC_LOADED(clEnqueueUnmapMemObject)
FOLDC_LOADED(clEnqueueWriteBuffer)
FOLDC_LOADED(clFinish)
FOLDC_LOADED(clFlush)
FOLDC_LOADED(clGetCommandQueueInfo)
FOLDC_LOADED(clGetContextInfo)
FOLDC_LOADED(clGetDeviceIDs)
FOLDC_LOADED(clGetDeviceInfo)
FOLDC_LOADED(clGetEventProfilingInfo)
FOLDC_LOADED(clGetExtensionFunctionAddressForPlatform)
FOLDC_LOADED(clGetKernelWorkGroupInfo)
FOLDC_LOADED(clGetMemObjectInfo)
FOLDC_LOADED(clGetPlatformIDs)
FOLDC_LOADED(clGetPlatformInfo)
FOLDC_LOADED(clGetProgramBuildInfo)
FOLDC_LOADED(clGetProgramInfo)
FOLDC_LOADED(clReleaseCommandQueue)
FOLDC_LOADED(clReleaseContext)
FOLDC_LOADED(clReleaseEvent)
FOLDC_LOADED(clReleaseKernel)
FOLDC_LOADED(clReleaseMemObject)
FOLDC_LOADED(clReleaseProgram)
FOLDC_LOADED(clRetainCommandQueue)
FOLDC_LOADED(clRetainContext)
FOLDC_LOADED(clRetainMemObject)
FOLDC_LOADED(clSetKernelArg)
#undef FOLDC_LOADED
// NOLINTEND(bugprone-macro-parentheses,google-explicit-constructor)

#endif  // FOLDC_LINK_OPENCL

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_LOADER_H_
