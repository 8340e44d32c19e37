// Fits a schedule to a device a kernel at a time. A work-group that is too large is divided, or its
// step's spare launches take its place. What the device lacks, the portable stand-ins of
// codegen/kernels/ replace: buffers for images, barriers for sub-groups and floats for doubles.
#ifndef FOLDC_RUNTIME_OPENCL_FITTING_H_
#define FOLDC_RUNTIME_OPENCL_FITTING_H_

#include <map>
#include <string>
#include <vector>

#include "runtime/opencl/kernels.h"

namespace foldc::runtime {

// What only an attempt to start a schedule shows.
struct Findings {
  std::map<uint32_t, uint64_t> group_sizes;  // The most that each of these kernels is allowed.
  std::string failure;                       // If not empty, why it gets every stand-in.
  bool may_chain = false;
};

struct Fitting {
  Schedule schedule;
  std::vector<std::string> concessions;  // What it gave up, and why.
  bool has_extras = false;               // Whether it still uses images, sub-groups or chains.
};

// The result may still pass a limit: see CheckLimits.
Fitting FitToDevice(const Schedule& schedule, const Device& device, const Findings& findings);

// Adds the built kernels that refuse their work-groups. Returns whether any was not known.
bool FindRefusedGroups(const Schedule& schedule, const Kernels& kernels, const Device& device,
                       Findings& findings);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_FITTING_H_
