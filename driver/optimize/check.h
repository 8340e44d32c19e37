// Compares a model before and after optimising, on the CPU evaluator.
#ifndef FOLDC_DRIVER_OPTIMIZE_CHECK_H_
#define FOLDC_DRIVER_OPTIMIZE_CHECK_H_

#include <string>
#include <vector>

#include "compiler/ir/model.h"
#include "driver/common/observer.h"

namespace foldc {

struct CheckRequest {
  int64_t rounds = 2;
  // "NAME:1,3,8,8" or "NAME:FILE". Other dynamic dimensions get small sizes that the model accepts.
  std::vector<std::string> inputs;
  std::string fill = "random";    // Or "ones", "zeros", "arange".
  double tolerance = 0;           // On the relative error; 0 for the one that suits the model.
  double absolute_tolerance = 0;  // An output also matches if no element is off by more.
};

// Both models have the same inputs and outputs. Returns the largest relative error. It is an error
// if they differ, or if the original cannot be evaluated.
absl::StatusOr<double> CheckSameResults(const Model& original, const Model& optimized,
                                        const CheckRequest& request, Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_OPTIMIZE_CHECK_H_
