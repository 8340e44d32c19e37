#include <filesystem>

#include "absl/strings/str_format.h"
#include "compiler/io/atomic_file.h"
#include "driver/cli/commands.h"
#include "driver/cli/device_flags.h"
#include "driver/cli/half_flags.h"
#include "driver/device/remedies.h"
#include "driver/device/tune.h"

namespace foldc::cli {
namespace {

absl::StatusOr<TuningResults> EarlierResults(const std::string& path) {
  std::error_code missing;
  const uintmax_t bytes = std::filesystem::file_size(path, missing);
  if (missing || bytes == 0) return TuningResults();
  return ReadTuningFile(path);
}

class TuneCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    job_.Declare(flags);
    flags.Add({.names = "-o,--output",
               .value_name = "FILE",
               .help = "The tuning file; other kernels' entries in it stay",
               .required = true},
              path_);
    DeclareDeviceFlags(flags, request_.device, /*allows_evaluator=*/false);
    DeclareSampleTolerance(flags, request_.device.kernels.half);
    flags.Add({"--rounds", "N", "The most variants to try for each kernel (default: 16)"},
              request_.rounds);
    flags.Add({"--verbose", "", "Print the time of every variant"}, request_.verbose);
  }

  absl::Status Run(Console& console) override {
    // Find out about a bad output before minutes of work.
    FOLDC_RETURN_IF_ERROR(EarlierResults(path_).status());
    FOLDC_RETURN_IF_ERROR(AtomicFile::Create(path_).status());
    FOLDC_ASSIGN_OR_RETURN(const Job job, job_.Load(console));
    FOLDC_ASSIGN_OR_RETURN(const TuneResult result, WithRemedies(Tune(job, request_, console),
                                                                 job.model, PinnedToFeed(job)));
    FOLDC_ASSIGN_OR_RETURN(TuningResults merged, EarlierResults(path_));
    for (const auto& [key, best] : result.best) merged[key] = best;
    FOLDC_RETURN_IF_ERROR(WriteTuningFile(path_, merged));
    console.Print(absl::StrFormat(
        "tuned %d kernels on %s: %d improved, %d variants dropped\n"
        "their time in a call went from %.3f ms to %.3f ms\n%s holds %d kernels\n",
        result.best.size(), result.device, result.improved, result.dropped,
        result.seconds_before * 1e3, result.seconds_after * 1e3, path_, merged.size()));
    return absl::OkStatus();
  }

 private:
  RandomJobFlags job_;
  TuneRequest request_;
  std::string path_;
};

}  // namespace

std::unique_ptr<Command> MakeTuneCommand() { return std::make_unique<TuneCommand>(); }

}  // namespace foldc::cli
