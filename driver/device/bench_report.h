#ifndef FOLDC_DRIVER_DEVICE_BENCH_REPORT_H_
#define FOLDC_DRIVER_DEVICE_BENCH_REPORT_H_

#include <string>

#include "driver/device/bench.h"

namespace foldc {

std::string BenchText(const Job& job, const BenchRequest& request, const BenchResult& result);

// As proto/bench.proto describes it.
absl::StatusOr<std::string> BenchJson(const Job& job, const BenchRequest& request,
                                      const BenchResult& result);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_BENCH_REPORT_H_
