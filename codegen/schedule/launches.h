// Puts a pipeline's tasks and jumps in the order in which the host issues them.
#ifndef FOLDC_CODEGEN_SCHEDULE_LAUNCHES_H_
#define FOLDC_CODEGEN_SCHEDULE_LAUNCHES_H_

#include <map>
#include <vector>

#include "codegen/schedule/launch.h"

namespace foldc {

struct Launches {
  std::vector<Launch> setup;  // They write the prepared fields.
  std::vector<Launch> calls;
  std::map<size_t, std::vector<Launch>> spares;  // For some of the calls, by their index.
};

Launches ListLaunches(Selection& selection);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_LAUNCHES_H_
