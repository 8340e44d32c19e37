// Smaller kernels, for a device that refuses a launch's work-groups or its local memory.
#ifndef FOLDC_CODEGEN_SCHEDULE_SPARES_H_
#define FOLDC_CODEGEN_SCHEDULE_SPARES_H_

#include "codegen/schedule/launches.h"

namespace foldc {

// Whether any size of work-group will do.
bool TakesSmallerGroups(const Launch& launch);

// Fills in `launches.spares`, within the limits of the target's spare row.
void AddSpares(Pipeline& pipeline, const Target& target, const CodegenOptions& options,
               Launches& launches);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_SPARES_H_
