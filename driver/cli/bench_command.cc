#include "driver/cli/commands.h"
#include "driver/cli/device_flags.h"
#include "driver/cli/half_flags.h"
#include "driver/common/tensor_file.h"
#include "driver/device/bench_report.h"
#include "driver/device/remedies.h"

namespace foldc::cli {
namespace {

class BenchCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    job_.Declare(flags);
    DeclareRunFlags(flags, job_.request(), request_.device, /*allows_evaluator=*/false);
    DeclareSampleTolerance(flags, request_.device.kernels.half);
    flags.IdleIf([this] { return request_.runs > 0; }, "--runs gives the number of calls",
                 [&] {
                   flags.Add({"--seconds", "S", "How long to time calls (default: 1)"},
                             request_.seconds);
                 });
    flags.Add({.names = "--runs",
               .value_name = "N",
               .help = "Time this many calls instead",
               .minimum = 1},
              request_.runs);
    flags.Add(
        {"--host-memory", "", "Include copying the inputs to the device and the outputs back"},
        request_.host_memory);
    flags.Add({"--profile", "", "Add each kernel's time, nodes and share of the device's ceilings"},
              request_.profile);
    flags.Add({"--ceilings", "", "Add the device's bandwidth and arithmetic ceilings"},
              request_.ceilings);
    flags.Add({"--json", "", "Print JSON"}, json_);
    flags.Add({"-o,--output", "DIR", "Write the last timed call's outputs, as run does"}, folder_);
  }

  absl::Status Run(Console& console) override {
    FOLDC_ASSIGN_OR_RETURN(const Job job, job_.Load(console));
    if (job.compiled) {
      request_.device.kernels.precision = job.compiled->Property("precision");
    }
    FOLDC_ASSIGN_OR_RETURN(const BenchResult result, WithRemedies(Bench(job, request_, console),
                                                                  job.model, PinnedToFeed(job)));
    if (!folder_.empty()) {
      FOLDC_RETURN_IF_ERROR(
          WriteOutputFiles(result.last_run.ports, result.last_run.outputs, folder_).status());
    }
    FOLDC_ASSIGN_OR_RETURN(const std::string report, json_ ? BenchJson(job, request_, result)
                                                           : BenchText(job, request_, result));
    console.Print(report);
    return absl::OkStatus();
  }

 private:
  RandomJobFlags job_;
  BenchRequest request_;
  bool json_ = false;
  std::string folder_;
};

}  // namespace

std::unique_ptr<Command> MakeBenchCommand() { return std::make_unique<BenchCommand>(); }

}  // namespace foldc::cli
