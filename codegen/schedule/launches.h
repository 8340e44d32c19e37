// Puts a pipeline's tasks and jumps in the order in which the host issues them.
#ifndef FOLDC_CODEGEN_SCHEDULE_LAUNCHES_H_
#define FOLDC_CODEGEN_SCHEDULE_LAUNCHES_H_

#include <vector>

#include "codegen/select/task.h"

namespace foldc {

// A step before it has memory and a kernel.
struct Launch {
  // Those of its tasks, and what the host reads.
  std::vector<FieldId> Fields() const;

  runtime::Step step;       // Its kind, label and origins, and a jump's target.
  std::vector<Task> tasks;  // None for a jump.
  std::vector<FieldId> read_by_host;
};

struct Launches {
  std::vector<Launch> setup;  // They write the prepared fields.
  std::vector<Launch> calls;
};

Launches ListLaunches(Selection& selection);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_LAUNCHES_H_
