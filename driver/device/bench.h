#ifndef FOLDC_DRIVER_DEVICE_BENCH_H_
#define FOLDC_DRIVER_DEVICE_BENCH_H_

#include <optional>
#include <string>
#include <vector>

#include "driver/device/ceilings.h"
#include "driver/device/run.h"

namespace foldc {

struct BenchRequest {
  DeviceRequest device;
  int64_t runs = 0;  // If 0, as many as fit in `seconds`, and at least 5.
  double seconds = 1;
  bool host_memory = false;  // Whether a call also copies its inputs and outputs.
  bool profile = false;
  bool ceilings = false;  // A profile measures them too.
};

struct LaunchProfile {
  int step = 0;
  std::string label;
  std::string kernel;
  std::vector<int32_t> origins;  // Indexes into Model::origins.
  double seconds = 0;
  double bytes_per_second = 0;
  double flops_per_second = 0;
  double ceiling_share = 0;  // Of the nearer ceiling.
  bool is_memory_bound = false;
};

struct BenchResult {
  RunResult last_run;
  std::string driver;
  std::string storage;
  std::string target;
  std::vector<double> call_seconds;
  ScheduleSize size;
  int programs_built = 0;
  double compile_seconds = 0;
  double start_seconds = 0;
  std::optional<Ceilings> ceilings;
  std::vector<LaunchProfile> profile;
};

// Times calls by the wall clock, each until the device has finished.
absl::StatusOr<BenchResult> Bench(const Job& job, const BenchRequest& request, Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_BENCH_H_
