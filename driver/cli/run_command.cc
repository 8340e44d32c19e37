#include "driver/cli/commands.h"
#include "driver/cli/device_flags.h"
#include "driver/cli/half_flags.h"
#include "driver/common/tensor_file.h"
#include "driver/device/remedies.h"
#include "driver/device/run.h"

namespace foldc::cli {
namespace {

std::string TypeText(const Datum& datum) {
  if (datum.is_sequence()) return absl::StrCat("a sequence of ", datum.sequence().size());
  if (datum.is_nothing()) return "empty";
  return absl::StrCat(datum.tensor().dtype(), ShapeText(datum.tensor().shape()));
}

class RunCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    DeclareJobFlags(flags, job_);
    flags.Add({.names = "-o,--output",
               .value_name = "DIR",
               .help = "Receives output_0.npy, output_1.npy, ...",
               .required = true},
              folder_);
    flags.Add({"--seed", "N", "Seeds the model's random operators (default: 0)"}, seed_);
    DeclareRunFlags(flags, job_, device_, /*allows_evaluator=*/true);
    DeclareSampleTolerance(flags, device_.kernels.half);
  }

  absl::Status Run(Console& console) override {
    FOLDC_ASSIGN_OR_RETURN(Job job, LoadJob(job_, console));
    job.seed = seed_;
    FOLDC_ASSIGN_OR_RETURN(const RunResult result, WithRemedies(RunJob(job, device_, console),
                                                                job.model, PinnedToFeed(job)));
    FOLDC_ASSIGN_OR_RETURN(const auto paths,
                           WriteOutputFiles(result.ports, result.outputs, folder_));
    console.Print(absl::StrCat("ran on ", result.device, "\n"));
    for (size_t i = 0; i < paths.size(); ++i) {
      console.Print(absl::StrCat(paths[i].string(), "  ", Quoted(result.ports[i].name), " ",
                                 TypeText(result.outputs[i]), "\n"));
    }
    return absl::OkStatus();
  }

 private:
  JobRequest job_;
  DeviceRequest device_;
  std::string folder_;
  int64_t seed_ = 0;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace foldc::cli
