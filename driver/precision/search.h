#ifndef FOLDC_DRIVER_PRECISION_SEARCH_H_
#define FOLDC_DRIVER_PRECISION_SEARCH_H_

#include "driver/common/observer.h"
#include "driver/precision/trials.h"

namespace foldc {

// `nodes`, with the cheapest others that it finds to bring the samples within `tolerance`.
absl::StatusOr<Fp32Nodes> SearchFp32Nodes(std::vector<Sample> samples, Fp32Nodes nodes,
                                          double tolerance, Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_PRECISION_SEARCH_H_
