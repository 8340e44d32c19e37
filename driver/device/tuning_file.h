// The file of proto/tuning.proto.
#ifndef FOLDC_DRIVER_DEVICE_TUNING_FILE_H_
#define FOLDC_DRIVER_DEVICE_TUNING_FILE_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace foldc {

struct TuningResult {
  std::string variant;
  std::string device;
  double seconds = 0;
};
using TuningResults = std::map<std::string, TuningResult>;  // By Tunable::key.

absl::StatusOr<TuningResults> ParseTuning(std::string_view json);
absl::StatusOr<TuningResults> ReadTuningFile(const std::string& path);
absl::Status WriteTuningFile(const std::string& path, const TuningResults& results);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_TUNING_FILE_H_
