#include "runtime/opencl/loader.h"

#include <dlfcn.h>

#include <tuple>

#include "runtime/opencl/opencl.h"

namespace foldc::runtime {
namespace {

// A preloaded implementation, as Oclgrind is, comes before the loader.
void* FindSymbol(const char* name) {
  if (void* preloaded = dlsym(RTLD_NEXT, name)) return preloaded;
  static void* const library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : dlsym(library, name);
}

template <typename Function>
struct Forwarded;

template <typename Returned, typename... Parameters>
struct Forwarded<Returned(Parameters...)> {
  using Result = Returned;
  template <size_t kIndex>
  using Parameter = std::tuple_element_t<kIndex, std::tuple<Parameters...>>;

  static auto* Find(const char* name) {
    void* symbol = FindSymbol(name);
    if (symbol == nullptr) {
      throw Error(
          "cannot load libOpenCL.so.1; install an OpenCL loader (Debian: "
          "ocl-icd-libopencl1) and your GPU's OpenCL driver, or PoCL for the CPU");
    }
    return reinterpret_cast<Returned (*)(Parameters...)>(symbol);
  }
};

}  // namespace

std::string OpenClLibraryPath() {
  Dl_info found{};
  const void* symbol = FindSymbol("clGetPlatformIDs");
  return symbol != nullptr && dladdr(symbol, &found) != 0 ? found.dli_fname : "";
}

}  // namespace foldc::runtime

// Defines an OpenCL function of `count` parameters, with the types that its header declares. It is
// hidden, so that the loader and the drivers never call it in place of their own.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOLDC_TRAITS(name) foldc::runtime::Forwarded<decltype(name)>
#define FOLDC_PARAMETER(name, index) FOLDC_TRAITS(name)::Parameter<index> p##index
#define FOLDC_ARGUMENT(name, index) p##index
#define FOLDC_EACH_1(f, name) f(name, 0)
#define FOLDC_EACH_2(f, name) FOLDC_EACH_1(f, name), f(name, 1)
#define FOLDC_EACH_3(f, name) FOLDC_EACH_2(f, name), f(name, 2)
#define FOLDC_EACH_4(f, name) FOLDC_EACH_3(f, name), f(name, 3)
#define FOLDC_EACH_5(f, name) FOLDC_EACH_4(f, name), f(name, 4)
#define FOLDC_EACH_6(f, name) FOLDC_EACH_5(f, name), f(name, 5)
#define FOLDC_EACH_7(f, name) FOLDC_EACH_6(f, name), f(name, 6)
#define FOLDC_EACH_8(f, name) FOLDC_EACH_7(f, name), f(name, 7)
#define FOLDC_EACH_9(f, name) FOLDC_EACH_8(f, name), f(name, 8)
#define FOLDC_EACH_10(f, name) FOLDC_EACH_9(f, name), f(name, 9)
#define FOLDC_EACH_11(f, name) FOLDC_EACH_10(f, name), f(name, 10)
#define FOLDC_EACH_12(f, name) FOLDC_EACH_11(f, name), f(name, 11)
#define FOLDC_EACH_13(f, name) FOLDC_EACH_12(f, name), f(name, 12)
#define FOLDC_FORWARD(name, count)                                             \
  FOLDC_TRAITS(name)::Result name(FOLDC_EACH_##count(FOLDC_PARAMETER, name)) { \
    static auto* const function = FOLDC_TRAITS(name)::Find(#name);             \
    return function(FOLDC_EACH_##count(FOLDC_ARGUMENT, name));                 \
  }                                                                            \
  __asm__(".hidden " #name);
// NOLINTEND(bugprone-macro-parentheses)

FOLDC_FORWARD(clBuildProgram, 6)
FOLDC_FORWARD(clCreateBuffer, 5)
FOLDC_FORWARD(clCreateCommandQueue, 4)
FOLDC_FORWARD(clCreateContext, 6)
FOLDC_FORWARD(clCreateImage, 6)
FOLDC_FORWARD(clCreateKernel, 3)
FOLDC_FORWARD(clCreateProgramWithBinary, 7)
FOLDC_FORWARD(clCreateProgramWithSource, 5)
FOLDC_FORWARD(clEnqueueBarrierWithWaitList, 4)
FOLDC_FORWARD(clEnqueueCopyBuffer, 9)
FOLDC_FORWARD(clEnqueueCopyBufferRect, 13)
FOLDC_FORWARD(clEnqueueFillBuffer, 9)
FOLDC_FORWARD(clEnqueueFillImage, 8)
FOLDC_FORWARD(clEnqueueMapBuffer, 10)
FOLDC_FORWARD(clEnqueueMarkerWithWaitList, 4)
FOLDC_FORWARD(clEnqueueNDRangeKernel, 9)
FOLDC_FORWARD(clEnqueueReadBuffer, 9)
FOLDC_FORWARD(clEnqueueUnmapMemObject, 6)
FOLDC_FORWARD(clEnqueueWriteBuffer, 9)
FOLDC_FORWARD(clFinish, 1)
FOLDC_FORWARD(clFlush, 1)
FOLDC_FORWARD(clGetCommandQueueInfo, 5)
FOLDC_FORWARD(clGetContextInfo, 5)
FOLDC_FORWARD(clGetDeviceIDs, 5)
FOLDC_FORWARD(clGetDeviceInfo, 5)
FOLDC_FORWARD(clGetEventProfilingInfo, 5)
FOLDC_FORWARD(clGetKernelWorkGroupInfo, 6)
FOLDC_FORWARD(clGetMemObjectInfo, 5)
FOLDC_FORWARD(clGetPlatformIDs, 3)
FOLDC_FORWARD(clGetPlatformInfo, 5)
FOLDC_FORWARD(clGetProgramBuildInfo, 6)
FOLDC_FORWARD(clGetProgramInfo, 5)
FOLDC_FORWARD(clReleaseCommandQueue, 1)
FOLDC_FORWARD(clReleaseContext, 1)
FOLDC_FORWARD(clReleaseEvent, 1)
FOLDC_FORWARD(clReleaseKernel, 1)
FOLDC_FORWARD(clReleaseMemObject, 1)
FOLDC_FORWARD(clReleaseProgram, 1)
FOLDC_FORWARD(clRetainCommandQueue, 1)
FOLDC_FORWARD(clRetainContext, 1)
FOLDC_FORWARD(clRetainMemObject, 1)
FOLDC_FORWARD(clSetKernelArg, 4)
