// Loops that are too much work for one work-group each. Their launches repeat, as a chain.
#ifndef FOLDC_CODEGEN_SCHEDULE_SPREAD_LOOPS_H_
#define FOLDC_CODEGEN_SCHEDULE_SPREAD_LOOPS_H_

#include <vector>

#include "codegen/schedule/launch.h"

namespace foldc {

struct SpreadLoop {
  std::vector<Launch> body;
  Dim trips;
};

// What takes the place of `loops`, a launch that HasLoop; nothing if it is better as it is.
// `launches_of` gives a strand's body as ordinary launches. Equally long loops share theirs.
std::vector<SpreadLoop> SpreadLoops(
    const Launch& loops, absl::FunctionRef<std::vector<Launch>(const Strand&)> launches_of,
    const Selection& selection);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_SPREAD_LOOPS_H_
