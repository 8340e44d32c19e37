#ifndef FOLDC_DRIVER_DEVICE_RUN_H_
#define FOLDC_DRIVER_DEVICE_RUN_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "driver/device/device_model.h"
#include "folding_kernels/evaluator.h"

namespace foldc {

struct RunResult {
  std::string device;
  std::vector<Port> ports;
  std::vector<Datum> outputs;
};

// On the CPU evaluator the model runs as it is; on OpenCL it is compiled.
absl::StatusOr<RunResult> RunJob(const Job& job, const DeviceRequest& request, Observer& observer);

// With `options` in place of the job's own.
absl::StatusOr<RunResult> RunOnOpenCl(const Job& job, const OptimizeOptions& options,
                                      const DeviceSetup& setup, Observer& observer);

// Evaluates on the CPU, with progress. If `values` is given, it receives every node's results.
using ValueData = absl::flat_hash_map<const Value*, Datum>;
absl::StatusOr<std::vector<Datum>> EvaluateWithProgress(
    const Graph& graph, const Feed& feed, std::string_view activity, Observer& observer,
    ValueData* values = nullptr, const EvaluationLimits& limits = {}, uint64_t seed = 0);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_RUN_H_
