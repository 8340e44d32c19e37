#ifndef FOLDC_CODEGEN_SCHEDULE_SCHEDULE_H_
#define FOLDC_CODEGEN_SCHEDULE_SCHEDULE_H_

#include <vector>

#include "codegen/codegen.h"
#include "codegen/schedule/size_table.h"
#include "codegen/schedule/weights.h"

namespace foldc {

// Adds the target's schedule to the plan. There is a finished pipeline and a table of sizes for
// each signature.
void AddSchedule(std::vector<Pipeline> pipelines, absl::Span<SizeTable> sizes, const Target& target,
                 const CodegenOptions& options, WeightStore& weights, CompiledModel& compiled);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_SCHEDULE_H_
