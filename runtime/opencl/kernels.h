#ifndef FOLDC_RUNTIME_OPENCL_KERNELS_H_
#define FOLDC_RUNTIME_OPENCL_KERNELS_H_

#include <string>
#include <vector>

#include "runtime/opencl/device.h"

namespace foldc::runtime {

// A schedule's kernels, built in parallel as a few programs, or loaded from the cache.
class Kernels {
 public:
  // Builds those that a call can launch. An empty `cache_folder` turns the cache off. A failure
  // carries the build log.
  Kernels(const Plan& plan, const Schedule& schedule, cl_context context, const Device& device,
          std::string cache_folder);

  // Null for one that no call launches.
  cl_program Holding(size_t kernel) const {
    return homes_[kernel] < programs_.size() ? programs_[homes_[kernel]].handle.get() : nullptr;
  }
  size_t built_from_source() const;

  // Call this after the kernels have run: PoCL generates their machine code only then.
  void StoreBinaries() const;

 private:
  struct Built {
    Owned<cl_program> handle;
    std::string cache_key;
    bool is_from_source = false;
  };

  std::string cache_folder_;
  std::vector<Built> programs_;
  std::vector<size_t> homes_;  // The program of each kernel.
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_KERNELS_H_
