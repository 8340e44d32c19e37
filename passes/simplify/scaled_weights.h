// Multiplies each channel of a weight by a number of its own.
#ifndef FOLDC_PASSES_SIMPLIFY_SCALED_WEIGHTS_H_
#define FOLDC_PASSES_SIMPLIFY_SCALED_WEIGHTS_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "compiler/tensor/tensor.h"

namespace foldc {

// A weight is a list of equal runs of elements, each of which belongs to one channel.
struct Runs {
  int64_t length = 1;
  // Run r belongs to channel r % period + r / runs_per_group * period.
  int64_t period = 1;
  int64_t runs_per_group = INT64_MAX;
};

Runs AlongFirstAxis(const Tensor& weight);
// Axis 1 counts within a group, and the groups lie along axis 0.
Runs AlongSecondAxis(const Tensor& weight, int64_t groups);

// Declines if the products leave the range in which the weight's type keeps its digits.
absl::StatusOr<Tensor> Scaled(const Tensor& weight, std::span<const double> scale,
                              const Runs& runs);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_SCALED_WEIGHTS_H_
