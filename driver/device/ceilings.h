#ifndef FOLDC_DRIVER_DEVICE_CEILINGS_H_
#define FOLDC_DRIVER_DEVICE_CEILINGS_H_

#include "driver/device/device_model.h"

namespace foldc {

// The most that a device does in a second, as measured.
struct Ceilings {
  double copy_bytes = 0;  // Read plus written.
  double fma_flops = 0;
  double tensor_flops = 0;  // On NVIDIA at the setup's precision, unless that is fp32; else 0.
};

absl::StatusOr<Ceilings> MeasureCeilings(const DeviceSetup& setup);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_CEILINGS_H_
