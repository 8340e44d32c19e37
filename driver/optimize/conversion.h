// --dtype: the type that an optimised model computes in.
#ifndef FOLDC_DRIVER_OPTIMIZE_CONVERSION_H_
#define FOLDC_DRIVER_OPTIMIZE_CONVERSION_H_

#include <optional>
#include <string>

#include "driver/optimize/check.h"
#include "driver/precision/request.h"

namespace foldc {

struct ConversionRequest {
  std::string dtype;  // "fp16" or "fp32"; empty leaves the model alone.
  bool converts_ports = false;
  HalfRequest half;
  std::optional<CheckRequest> check;  // Compares the model before and after.
};

// `model` is `loaded` after Optimize with `options`. The account is empty unless it is for fp16.
absl::StatusOr<PrecisionAccount> ConvertModel(Model& model, const Model& loaded,
                                              const OptimizeOptions& options,
                                              const ConversionRequest& request, Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_OPTIMIZE_CONVERSION_H_
