// foldc works without OpenCL, so it does not link the ICD loader: loader.cc defines the OpenCL
// functions that the runtime calls, and opens the loader at the first call. Runners do not hold
// this.
#ifndef FOLDC_RUNTIME_OPENCL_LOADER_H_
#define FOLDC_RUNTIME_OPENCL_LOADER_H_

#include <string>

namespace foldc::runtime {

// The file that provides OpenCL; empty if there is none.
std::string OpenClLibraryPath();

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_LOADER_H_
