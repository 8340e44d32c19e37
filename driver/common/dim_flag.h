#ifndef FOLDC_DRIVER_COMMON_DIM_FLAG_H_
#define FOLDC_DRIVER_COMMON_DIM_FLAG_H_

#include <string_view>

#include "passes/optimize.h"

namespace foldc {

// Adds "NAME=N" or "NAME=MIN:TYPICAL:MAX" to the options. An unknown name lists the real ones.
absl::Status AddDim(const Graph& graph, std::string_view argument, OptimizeOptions& options);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_DIM_FLAG_H_
