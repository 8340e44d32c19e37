// Inputs of several sizes, for checking a model whose dimensions are free.
#ifndef FOLDC_DRIVER_DEVICE_OTHER_SIZES_H_
#define FOLDC_DRIVER_DEVICE_OTHER_SIZES_H_

#include <string>

#include "driver/device/job.h"

namespace foldc {

bool HasFreeInputs(const Graph& graph);

// The job's feed with made-up values for each input whose shape changes, for a `trial` that indexes
// kTrialSizes. Even trials take the low end of a range, and odd ones a size past the typical.
absl::StatusOr<Feed> FeedAtOtherSizes(const Job& job, size_t trial);

// `"x" [1,7], "mask" [1,7]`, of the inputs that are free in `graph`.
std::string FreeShapesText(const Graph& graph, const Feed& feed);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_OTHER_SIZES_H_
