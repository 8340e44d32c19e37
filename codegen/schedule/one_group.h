// Work so small that one work-group does it sooner than the host can launch it. Between its tasks
// that work-group waits at a barrier, which OpenCL allows on every device.
#ifndef FOLDC_CODEGEN_SCHEDULE_ONE_GROUP_H_
#define FOLDC_CODEGEN_SCHEDULE_ONE_GROUP_H_

#include <optional>
#include <vector>

#include "codegen/schedule/launch.h"

namespace foldc {

// A whole loop over `body`, if that pays. Where there are chains it need not: see spread_loops.h.
std::optional<Launch> LoopInOneGroup(absl::Span<const Task* const> body, const Dim& trips,
                                     Selection& selection);

// Each run of tiny launches becomes one. No jump lies among `launches`.
std::vector<Launch> RunInOneGroup(std::vector<Launch> launches, Selection& selection);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_ONE_GROUP_H_
