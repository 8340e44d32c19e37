// Checks foldc's results against the original model on the CPU evaluator.
#ifndef FOLDC_DRIVER_DEVICE_VERIFY_H_
#define FOLDC_DRIVER_DEVICE_VERIFY_H_

#include <functional>
#include <string>
#include <vector>

#include "driver/common/compare.h"
#include "driver/device/device_model.h"

namespace foldc {

struct VerifyRequest {
  DeviceRequest device;    // "cpu" checks the optimised model only.
  std::string other_path;  // If given, this model is checked in place of foldc's results.
  double tolerance = -1;   // If negative, the one that suits the model and the precision.
};

// One way of running the model, compared with the original.
struct Verdict {
  std::string subject;
  double tolerance = 0;
  std::vector<std::pair<std::string, Comparison>> outputs;  // By name.
  bool matches = true;
  std::string culprit;  // Where a mismatch starts, if that was found.
  std::string ties;     // Why it may be no fault.
};

// Hands each verdict to `report` as soon as it is known. A mismatch is an error, at the end.
absl::Status Verify(const Job& job, const VerifyRequest& request, Observer& observer,
                    const std::function<void(const Verdict&)>& report);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_VERIFY_H_
