#ifndef FOLDC_DRIVER_COMMON_OVERWRITES_H_
#define FOLDC_DRIVER_COMMON_OVERWRITES_H_

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace foldc {

// Refuses an output that is one of the files that are read, or another output. Skips empty paths.
absl::Status CheckOverwrites(absl::Span<const std::filesystem::path> outputs,
                             absl::Span<const std::string> inputs);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_OVERWRITES_H_
