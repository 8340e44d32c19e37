#ifndef FOLDC_RUNTIME_PLAN_CHECK_H_
#define FOLDC_RUNTIME_PLAN_CHECK_H_

#include "runtime/plan/description.h"
#include "runtime/plan/plan.h"

namespace foldc::runtime {

// Throws unless the host can follow `plan` without leaving its tables or its memory. The kernels
// are code, and what they do is not checked.
void CheckPlan(const Plan& plan, const Description& description);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_CHECK_H_
