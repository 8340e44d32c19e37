// Inspections that go on to OpenCL kernels.
#ifndef FOLDC_DRIVER_REPORT_INSPECT_H_
#define FOLDC_DRIVER_REPORT_INSPECT_H_

#include "driver/device/device_model.h"
#include "driver/report/inspection.h"

namespace foldc {

// Adds the plan for the request's first target, or any GPU; or why the model has none.
absl::Status AddKernels(const Model& loaded, const OptimizeOptions& options, KernelRequest request,
                        Inspection& inspection, Observer& observer);

// Runs the job on a device, and inspects it with the kernels' times.
absl::StatusOr<Inspection> InspectProfiled(const Job& job, const DeviceRequest& request,
                                           Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_REPORT_INSPECT_H_
