#include "compiler/io/load.h"
#include "driver/cli/commands.h"
#include "driver/cli/device_flags.h"
#include "driver/cli/half_flags.h"
#include "driver/common/overwrites.h"
#include "driver/common/usage.h"
#include "driver/report/inspect.h"
#include "driver/report/report_file.h"

namespace foldc::cli {
namespace {

class InspectCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    DeclareJobFlags(flags, request_);
    flags.Add({.names = "--format",
               .help = "By default what the name of the output ends in, or text",
               .choices = {"text", "json", "dot", "html"}},
              format_);
    flags.Add({"-o,--output", "FILE", "Write the report there instead of printing it"}, output_);
    flags.Add({"--explain", "NAME", "Tell the story of the node with this name or output"},
              explained_);
    flags.Add({"--profile", "", "Run the model on an OpenCL device and time each kernel"},
              profile_);
    flags.Add({"--no-kernels", "", "Do not compile for OpenCL"}, no_kernels_);
    flags.IdleIf([this] { return no_kernels_; }, "--no-kernels is given",
                 [&] { DeclareKernelFlags(flags, device_.kernels); });
    DeclareSampleTolerance(flags, device_.kernels.half);
    flags.IdleIf([this] { return !profile_; }, "without --profile nothing runs",
                 [&] { DeclareDeviceChoice(flags, device_, /*allows_evaluator=*/false); });
  }

  absl::Status Run(Console& console) override {
    FOLDC_RETURN_IF_ERROR(CheckFlags());
    FOLDC_ASSIGN_OR_RETURN(const Job job, Load(console));
    if (output_.empty()) {
      FOLDC_ASSIGN_OR_RETURN(const std::string text, Render(job, console));
      console.Print(text);
      return absl::OkStatus();
    }
    std::vector<std::string> sources = FilesNamedIn(request_.input_files, *job.model.graph);
    std::ranges::move(FilesNamedIn(request_.model.input_values, *job.model.graph),
                      std::back_inserter(sources));
    sources.push_back(device_.kernels.tuning_path);
    FOLDC_RETURN_IF_ERROR(CheckOverwrites({output_}, sources));
    FOLDC_ASSIGN_OR_RETURN(AtomicFile file, CreateReportFile(output_, job.model));
    FOLDC_ASSIGN_OR_RETURN(const std::string text, Render(job, console));
    FOLDC_RETURN_IF_ERROR(file.Write(text));
    return file.Commit();
  }

 private:
  report::Format Format() const {
    const std::string ending = std::filesystem::path(output_).extension();
    return report::FormatNamed(format_.empty() ? ending : format_).value_or(report::Format::kText);
  }

  absl::Status CheckFlags() const {
    if (explained_ && Format() != report::Format::kText) {
      return WithRemedy(BadUsage("--explain writes text only"),
                        "the other formats cover every node");
    }
    if (profile_ && no_kernels_) return BadUsage("--profile and --no-kernels exclude each other");
    if (!profile_ && !request_.input_files.empty())
      return BadUsage("--input is only for --profile");
    return absl::OkStatus();
  }

  absl::StatusOr<Job> Load(Console& console) {
    request_.seed = 0;
    if (profile_) return LoadJob(request_, console);
    Job job{.path = request_.model_path};
    FOLDC_ASSIGN_OR_RETURN(job.model, LoadModel(job.path));
    FOLDC_ASSIGN_OR_RETURN(job.options, ResolveRequest(request_.model, *job.model.graph));
    return job;
  }

  absl::StatusOr<Inspection> Inspect(const Job& job, Console& console) const {
    if (profile_) return InspectProfiled(job, device_, console);
    console.Begin("optimising");
    FOLDC_ASSIGN_OR_RETURN(Inspection inspection, Inspection::Of(job.model, job.options));
    if (!no_kernels_) {
      FOLDC_RETURN_IF_ERROR(
          AddKernels(job.model, job.options, device_.kernels, inspection, console));
    }
    return inspection;
  }

  absl::StatusOr<std::string> Render(const Job& job, Console& console) const {
    FOLDC_ASSIGN_OR_RETURN(const Inspection inspection, About(job.path, Inspect(job, console)));
    return explained_ ? inspection.Explain(*explained_) : inspection.Render(Format());
  }

  JobRequest request_;
  DeviceRequest device_;
  std::string format_;
  std::string output_;
  std::optional<std::string> explained_;
  bool profile_ = false;
  bool no_kernels_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace foldc::cli
