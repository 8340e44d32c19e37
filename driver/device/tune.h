// Times the variants of a model's kernels on a device.
#ifndef FOLDC_DRIVER_DEVICE_TUNE_H_
#define FOLDC_DRIVER_DEVICE_TUNE_H_

#include <string>
#include <vector>

#include "driver/device/device_model.h"
#include "driver/device/tuning_file.h"

namespace foldc {

struct TuneRequest {
  DeviceRequest device;
  int64_t rounds = 16;   // The most variants that are tried for one kernel, beside its default.
  bool verbose = false;  // Tells the observer every time that is measured.
};

struct TuneResult {
  std::string device;
  TuningResults best;
  int improved = 0;  // Kernels whose best variant is not the one that they started with.
  int dropped = 0;   // Variants that failed; the observer is told which.
  // Of all the tuned launches in one call.
  double seconds_before = 0;
  double seconds_after = 0;
};

// Each round gives every kernel its next variant, so a model is built once a round, not once a
// variant. A round's outputs must match those of the untuned model.
absl::StatusOr<TuneResult> Tune(const Job& job, const TuneRequest& request, Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_TUNE_H_
