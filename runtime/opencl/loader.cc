#include "runtime/opencl/loader.h"

#ifndef FOLDC_LINK_OPENCL

#include <cstdint>

#ifdef _WIN32
// All of <windows.h> would bring macros such as min and ReplaceFile.
struct HINSTANCE__;
extern "C" __declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryA(const char*);
extern "C" __declspec(dllimport) intptr_t(__stdcall* __stdcall GetProcAddress(HINSTANCE__*,
                                                                              const char*))();
#else
#include <dlfcn.h>
#endif

#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

#ifdef _WIN32

constexpr const char* kLibraryNames[] = {"OpenCL.dll"};

AnyFunction FindFunction(const char* name) {
  static HINSTANCE__* const library = LoadLibraryA(kLibraryNames[0]);
  return library == nullptr ? nullptr
                            : reinterpret_cast<AnyFunction>(GetProcAddress(library, name));
}

#else

#if defined(__APPLE__)
constexpr const char* kLibraryNames[] = {"/System/Library/Frameworks/OpenCL.framework/OpenCL"};
#elif defined(__ANDROID__)
constexpr const char* kLibraryNames[] = {"libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so",
                                         "libGLES_mali.so", "libPVROCL.so"};
#else
constexpr const char* kLibraryNames[] = {"libOpenCL.so.1"};
#endif

void* OpenLibrary() {
  for (const char* name : kLibraryNames) {
    void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) continue;
    if (void* enable = dlsym(library, "enableOpenCL")) reinterpret_cast<AnyFunction>(enable)();
    return library;
  }
  return nullptr;
}

// What the process has already comes first: the application's own OpenCL, or a preloaded one. The
// libraries of Google's phones hand out their functions through one of their own.
AnyFunction FindFunction(const char* name) {
  void* function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr) {
    static void* const library = OpenLibrary();
    if (library == nullptr) return nullptr;
    const auto look_up =
        reinterpret_cast<void* (*)(const char*)>(dlsym(library, "loadOpenCLPointer"));
    function = look_up == nullptr ? dlsym(library, name) : look_up(name);
  }
  return reinterpret_cast<AnyFunction>(function);
}

#endif

}  // namespace

#ifndef _WIN32
std::string OpenClLibraryPath() {
  Dl_info found{};
  const auto* function = reinterpret_cast<void*>(FindFunction("clGetPlatformIDs"));
  return function != nullptr && dladdr(function, &found) != 0 ? found.dli_fname : "";
}
#endif

AnyFunction LoadOpenClFunction(const char* name) {
  if (const AnyFunction function = FindFunction(name)) return function;
  return Fail<AnyFunction>(std::string("cannot load ") + kLibraryNames[0] + kHowToInstallOpenCl);
}

}  // namespace foldc::runtime

#endif  // FOLDC_LINK_OPENCL
