#ifndef FOLDC_DRIVER_PRECISION_ACCOUNT_H_
#define FOLDC_DRIVER_PRECISION_ACCOUNT_H_

#include <string>

#include "compiler/ir/model.h"
#include "passes/precision/plan.h"

namespace foldc {

// For the terminal: how many values stay fp32, and a row for each reason. Empty if it has no
// floats.
std::string AccountText(const PrecisionAccount& account, const Model& loaded);

}  // namespace foldc

#endif  // FOLDC_DRIVER_PRECISION_ACCOUNT_H_
