// Which of a schedule's kernels are built, and in which program each lies.
#ifndef FOLDC_RUNTIME_OPENCL_PROGRAM_SOURCES_H_
#define FOLDC_RUNTIME_OPENCL_PROGRAM_SOURCES_H_

#include <string>
#include <vector>

#include "runtime/opencl/device.h"

namespace foldc::runtime {

struct ProgramSources {
  std::vector<std::string> texts;
  std::vector<size_t> homes;  // Each kernel's program; SIZE_MAX for one that no call launches.
};

// What follows the schedule's prelude in a program.
std::string KernelSource(const Plan& plan, const Kernel& kernel);

ProgramSources ShareOut(const Plan& plan, const Schedule& schedule, const Device& device);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_PROGRAM_SOURCES_H_
