#ifndef FOLDC_DRIVER_REPORT_REPORT_FILE_H_
#define FOLDC_DRIVER_REPORT_REPORT_FILE_H_

#include <filesystem>

#include "compiler/io/atomic_file.h"
#include "driver/report/inspection.h"

namespace foldc {

// Refuses a path that is one of the files that `loaded` came from.
absl::StatusOr<AtomicFile> CreateReportFile(const std::filesystem::path& path, const Model& loaded);

// For --report: writes a report in the format that `path` ends in, with the first schedule of
// `compiled` if given, else with `precision`. The caller commits it once its other outputs are
// whole.
absl::StatusOr<AtomicFile> StageReport(const std::filesystem::path& path, const Model& loaded,
                                       const OptimizeOptions& options,
                                       const CompiledModel* compiled = nullptr,
                                       const PrecisionAccount& precision = {});

}  // namespace foldc

#endif  // FOLDC_DRIVER_REPORT_REPORT_FILE_H_
