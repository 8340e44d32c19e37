#include "driver/compile/kernel_files.h"

#include <map>

#include "compiler/base/status.h"
#include "compiler/io/atomic_file.h"
#include "driver/common/tensor_file.h"
#include "runtime/opencl/program_sources.h"

namespace foldc {
namespace {

// By the kernel.
std::map<uint32_t, uint64_t> GroupSizes(const runtime::Schedule& schedule) {
  std::map<uint32_t, uint64_t> sizes;
  const auto add = [&](const std::vector<runtime::Step>& steps) {
    for (const runtime::Step& step : steps) {
      if (step.kind != runtime::Step::Kind::kLaunch) continue;
      sizes[step.kernel] = std::max(sizes[step.kernel], step.local[0]);
    }
  };
  add(schedule.setup);
  std::ranges::for_each(schedule.steps, add);
  for (const runtime::Chain& chain : schedule.chains) sizes[chain.kernel] = chain.group_size;
  return sizes;
}

}  // namespace

absl::Status WriteKernelFiles(const runtime::Plan& plan, const std::filesystem::path& folder) {
  for (const runtime::Schedule& schedule : plan.schedules) {
    FOLDC_RETURN_IF_ERROR(MakeFolder(folder / schedule.target));
    const std::string prelude = runtime::KernelSource(plan, {.pieces = schedule.prelude});
    for (const auto& [index, size] : GroupSizes(schedule)) {
      const runtime::Kernel& kernel = schedule.kernels[index];
      FOLDC_RETURN_IF_ERROR(WriteFileAtomically(
          folder / schedule.target / (kernel.entry + ".cl"),
          absl::StrCat("// options:", schedule.build_options, "\n// work-group: ", size, "\n",
                       prelude, runtime::KernelSource(plan, kernel))));
    }
  }
  return absl::OkStatus();
}

}  // namespace foldc
