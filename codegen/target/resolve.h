#ifndef FOLDC_CODEGEN_TARGET_RESOLVE_H_
#define FOLDC_CODEGEN_TARGET_RESOLVE_H_

#include <string>
#include <vector>

#include "codegen/target/target.h"
#include "runtime/opencl/device.h"

namespace foldc {

std::vector<std::string> TargetNames();

// The rows that `names` ask for, best first. No names mean the default rows or, with a `device`,
// those that it meets. Its limits then replace theirs.
std::vector<Target> ResolveTargets(absl::Span<const std::string> names, Precision precision,
                                   const runtime::Device* device);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TARGET_RESOLVE_H_
