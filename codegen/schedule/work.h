// What steps do, and how much.
#ifndef FOLDC_CODEGEN_SCHEDULE_WORK_H_
#define FOLDC_CODEGEN_SCHEDULE_WORK_H_

#include <vector>

#include "codegen/schedule/launch.h"

namespace foldc {

// Each field counts once, and for no more elements than the stage has points.
uint64_t BytesMoved(const Pipeline& pipeline, const Task& task);

// Fills in the label, the origins and the work of its step.
void Describe(const Pipeline& pipeline, Launch& launch);

// A profile sums a step's time over its repeats, so its work must be summed too.
void CountRepeats(std::vector<runtime::Step>& steps);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_WORK_H_
