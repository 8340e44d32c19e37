#ifndef FOLDC_RUNTIME_TUNING_TUNER_H_
#define FOLDC_RUNTIME_TUNING_TUNER_H_

#include <functional>
#include <string>

#include "runtime/opencl/start.h"
#include "runtime/tuning/kit.h"

namespace foldc::runtime {

// Checks the plan's results against the kit's references, times each kernel, tries the kit's
// variants, and writes the best as a tuning file. `report` receives lines for the user. Fails if
// the plan's own results are wrong; a trial that is wrong or refused is only reported.
void TuneOnDevice(const Plan& plan, const Weights& weights, const TuningKit& kit,
                  StartOptions options, const std::string& path,
                  const std::function<void(const std::string&)>& report);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_TUNING_TUNER_H_
