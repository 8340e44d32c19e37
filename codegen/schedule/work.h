// How much steps do, for profiles.
#ifndef FOLDC_CODEGEN_SCHEDULE_WORK_H_
#define FOLDC_CODEGEN_SCHEDULE_WORK_H_

#include <vector>

#include "codegen/select/task.h"

namespace foldc {

// Each field counts once, and for no more elements than the stage has points.
uint64_t BytesMoved(const Pipeline& pipeline, const Task& task);

// A profile sums a step's time over its repeats, so its work must be summed too.
void CountRepeats(std::vector<runtime::Step>& steps);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_WORK_H_
