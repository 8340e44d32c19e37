// Schedules with other variants of the kernels, for a runner that tunes itself.
#ifndef FOLDC_CODEGEN_SCHEDULE_TRIALS_H_
#define FOLDC_CODEGEN_SCHEDULE_TRIALS_H_

#include "codegen/schedule/schedule.h"

namespace foldc {

// Takes what AddSchedule does. The first trial has the variants that the options choose, and each
// later one gives every kernel its next.
void AddTrials(const std::vector<Pipeline>& pipelines, absl::Span<SizeTable> sizes,
               const Target& target, CodegenOptions options, WeightStore& weights,
               CompiledModel& compiled);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_TRIALS_H_
