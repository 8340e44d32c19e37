#include "driver/report/report_file.h"

#include "driver/common/overwrites.h"
#include "driver/common/usage.h"
#include "driver/device/job.h"

namespace foldc {

absl::StatusOr<AtomicFile> CreateReportFile(const std::filesystem::path& path,
                                            const Model& loaded) {
  FOLDC_RETURN_IF_ERROR(CheckOverwrites({path}, loaded.files));
  return AtomicFile::Create(path);
}

absl::StatusOr<AtomicFile> StageReport(const std::filesystem::path& path, const Model& loaded,
                                       const OptimizeOptions& options,
                                       const CompiledModel* compiled,
                                       const PrecisionAccount& precision) {
  const std::optional<report::Format> format = report::FormatNamed(path.extension().string());
  if (!format) {
    return WithRemedy(
        BadUsage("the name ", Quoted(path.string()), " does not tell the report's format"),
        "end it in .json, .html, .dot or .txt");
  }
  FOLDC_ASSIGN_OR_RETURN(AtomicFile file, CreateReportFile(path, loaded));
  FOLDC_ASSIGN_OR_RETURN(Inspection inspection,
                         About(loaded.files[0], Inspection::Of(loaded, options)));
  if (compiled != nullptr) {
    inspection.AddPlan(*compiled);
  } else {
    inspection.AddPrecision(precision);
  }
  FOLDC_ASSIGN_OR_RETURN(const std::string text, inspection.Render(*format));
  FOLDC_RETURN_IF_ERROR(file.Write(text));
  FOLDC_RETURN_IF_ERROR(file.Flush());
  return file;
}

}  // namespace foldc
