// From a plan to something that runs: choosing the device and the schedule.
#ifndef FOLDC_RUNTIME_OPENCL_START_H_
#define FOLDC_RUNTIME_OPENCL_START_H_

#include <functional>
#include <memory>
#include <string>

#include "runtime/opencl/execution.h"

namespace foldc::runtime {

struct StartOptions {
  // The first of these that is set decides where the model runs.
  cl_command_queue queue = nullptr;
  cl_context context = nullptr;  // On its first device.
  size_t device = 0;             // An index into ListDevices.

  std::string cache_folder;  // Empty for none.

  // A profile needs each step by itself. Chains on a device of another make are for tests.
  enum class Chains : uint8_t { kNever, kWhereKnownToWork, kAlways };
  Chains chains = Chains::kWhereKnownToWork;
};

// Takes the first schedule that works on the device. For another thread, make another
// Execution(first->program()).
std::unique_ptr<Execution> Start(const Plan& plan, const Weights& weights,
                                 const StartOptions& options);

// The same for `count` candidates, each of which is asked for only when those before it failed.
std::unique_ptr<Execution> Start(size_t count, const std::function<Candidate(size_t)>& candidate,
                                 const StartOptions& options);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_START_H_
