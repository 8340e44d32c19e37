#ifndef FOLDC_RUNTIME_OPENCL_HOPPER_H_
#define FOLDC_RUNTIME_OPENCL_HOPPER_H_

#include <string>
#include <string_view>

#include "runtime/base/error.h"

namespace foldc::runtime {

// NVIDIA's OpenCL compiler targets sm_90, which lacks Hopper's own instructions, so kernels carry
// them as marked comments. Its program binaries are PTX text, which is assembled again when it is
// loaded. This activates the comments in one and names the target that has them.
inline std::string WithHopperInstructions(std::string_view ptx) {
  constexpr std::string_view kTarget = ".target sm_90";
  constexpr std::string_view kMark = "//sm_90a ";
  const size_t target = ptx.find(kTarget);
  if (target == std::string_view::npos)
    return Fail<std::string>("the driver's programs are not PTX for sm_90");
  std::string result(ptx.substr(0, target + kTarget.size()));
  ptx.remove_prefix(result.size());
  if (ptx.substr(0, 1) != "a") result += 'a';
  for (size_t mark = ptx.find(kMark); mark != std::string_view::npos; mark = ptx.find(kMark)) {
    result += ptx.substr(0, mark);
    ptx.remove_prefix(mark + kMark.size());
  }
  return result.append(ptx);
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_HOPPER_H_
