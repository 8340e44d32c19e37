#ifndef FOLDC_DRIVER_COMPILE_TUNING_KIT_H_
#define FOLDC_DRIVER_COMPILE_TUNING_KIT_H_

#include "driver/compile/compile.h"
#include "runtime/tuning/kit.h"

namespace foldc {

// Takes the model's trials. Adds to its weights the request's inputs, or random ones, and what the
// evaluator makes of them.
absl::StatusOr<runtime::TuningKit> MakeTuningKit(const CompileRequest& request,
                                                 CompiledModel& compiled, Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMPILE_TUNING_KIT_H_
