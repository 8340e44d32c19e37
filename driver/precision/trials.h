// Runs samples on the CPU, rounding all that a choice of fp32 nodes leaves to be halves.
#ifndef FOLDC_DRIVER_PRECISION_TRIALS_H_
#define FOLDC_DRIVER_PRECISION_TRIALS_H_

#include <vector>

#include "compiler/ir/model.h"
#include "compiler/tensor/datum.h"
#include "passes/precision/plan.h"

namespace foldc {

struct Sample {
  Model model;  // For the sample's shapes.
  std::vector<Datum> inputs;
  std::vector<Datum> expected;
};

// Fills in what the sample gives in fp32. Adds to `nodes` those that make or read a value that
// comes near the largest half.
absl::Status RunInFloats(Sample& sample, Fp32Nodes& nodes);

// The largest relative error of any output of any sample.
absl::StatusOr<double> ErrorWith(absl::Span<const Sample> samples, const Fp32Nodes& nodes);

}  // namespace foldc

#endif  // FOLDC_DRIVER_PRECISION_TRIALS_H_
