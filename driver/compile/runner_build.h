#ifndef FOLDC_DRIVER_COMPILE_RUNNER_BUILD_H_
#define FOLDC_DRIVER_COMPILE_RUNNER_BUILD_H_

#include <filesystem>

#include "codegen/emit/emit.h"
#include "driver/common/observer.h"

namespace foldc {

// Compiles the runner in `folder` to NAME_runner there, with $CXX, $CXXFLAGS and $LDFLAGS. It needs
// no OpenCL development files: foldc brings the headers, and links the loader that it runs with.
absl::StatusOr<std::filesystem::path> BuildRunner(const EmittedRunner& runner,
                                                  const std::filesystem::path& folder,
                                                  Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMPILE_RUNNER_BUILD_H_
