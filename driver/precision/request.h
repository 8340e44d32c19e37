// What the user says about half precision, and the nodes that compute in fp32 as a result.
#ifndef FOLDC_DRIVER_PRECISION_REQUEST_H_
#define FOLDC_DRIVER_PRECISION_REQUEST_H_

#include <functional>
#include <string>
#include <vector>

#include "driver/common/observer.h"
#include "passes/optimize.h"
#include "passes/precision/plan.h"

namespace foldc {

struct HalfRequest {
  bool empty() const { return samples.empty() && kept_patterns.empty(); }

  // "NAME=FILE". An input's nth file belongs to the nth sample; an only one belongs to all.
  std::vector<std::string> samples;
  // Globs for the names of nodes, of their results, or of operators.
  std::vector<std::string> kept_patterns;
  double tolerance = -1;  // On each output's relative error; negative for the default.
};

// The graph that halves will be chosen for, from the loaded model and the options of one sample.
using PrepareModel = std::function<absl::StatusOr<Model>(const OptimizeOptions&)>;

// Fails if the samples cannot be brought within the tolerance.
absl::StatusOr<Fp32Nodes> ChooseFp32Nodes(const Model& loaded, const OptimizeOptions& options,
                                          const HalfRequest& request, const PrepareModel& prepare,
                                          Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_PRECISION_REQUEST_H_
