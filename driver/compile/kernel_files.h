#ifndef FOLDC_DRIVER_COMPILE_KERNEL_FILES_H_
#define FOLDC_DRIVER_COMPILE_KERNEL_FILES_H_

#include <filesystem>

#include "absl/status/status.h"
#include "runtime/plan/plan.h"

namespace foldc {

// Writes each kernel that a step launches as a whole program, FOLDER/TARGET/ENTRY.cl, for a maker's
// own compiler. Its first lines give the build options and the size of its work-groups.
absl::Status WriteKernelFiles(const runtime::Plan& plan, const std::filesystem::path& folder);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMPILE_KERNEL_FILES_H_
