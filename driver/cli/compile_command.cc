#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "driver/cli/commands.h"
#include "driver/cli/device_flags.h"
#include "driver/cli/half_flags.h"
#include "driver/cli/model_flags.h"
#include "driver/cli/report_flag.h"
#include "driver/common/table.h"
#include "driver/compile/compile.h"
#include "driver/device/compiled_file.h"
#include "runtime/opencl/device.h"
#include "runtime/plan/shapes.h"

namespace foldc::cli {
namespace {

std::string ScheduleTable(const runtime::Plan& plan) {
  std::vector<TableRow> rows{{"schedule", "launches", "kernels", "weights", "activations"}};
  for (const runtime::Schedule& schedule : plan.schedules) {
    const ScheduleSize size = SizeOf(schedule);
    rows.push_back({schedule.target, absl::StrCat(size.launches), absl::StrCat(size.kernels),
                    ByteSizeText(size.weight_bytes), ByteSizeText(size.activation_bytes)});
  }
  return TableText(rows, "lrrrr");
}

// Nothing if every size is pinned and there is no state.
std::string PortTable(const runtime::Plan& plan) {
  if (!runtime::HasFreePorts(plan) && plan.state.empty()) return "";
  std::vector<TableRow> rows{{"tensor", "shape", "typical", "at most"}};
  const runtime::Signature& signature = plan.signatures[0];
  for (const runtime::PortSide side : {runtime::PortSide::kInputs, runtime::PortSide::kOutputs}) {
    for (const size_t index : CallerPorts(plan, side)) {
      const runtime::Port& port = PortAt(signature, index);
      const bool is_chosen = IsFree(port) && side == runtime::PortSide::kInputs;
      const bool has_bound = is_chosen && port.largest != port.shape;
      rows.push_back(
          {absl::StrCat(side == runtime::PortSide::kInputs ? "input " : "output ",
                        Quoted(port.name)),
           absl::Utf8SafeCEscape(DimsText(port)), is_chosen ? runtime::DimsText(port.typical) : "",
           has_bound ? absl::StrReplaceAll(runtime::DimsText(port.largest), {{"-1", "any"}}) : ""});
    }
  }
  const std::string state =
      absl::StrCat("and ", plan.state.size(), " more as state, ",
                   std::ranges::count(plan.state, true, &runtime::StatePair::in_place),
                   " of them updated in place\n");
  return absl::StrCat(TableText(rows, "llll"), plan.state.empty() ? "" : state, "\n");
}

std::string FileTable(absl::Span<const std::filesystem::path> files) {
  std::vector<TableRow> rows;
  for (const std::filesystem::path& file : files) {
    std::error_code unknown;
    const uintmax_t bytes = std::filesystem::file_size(file, unknown);
    rows.push_back({file.string(), unknown ? "" : ByteSizeText(static_cast<int64_t>(bytes))});
  }
  return TableText(rows, "lr");
}

class CompileCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    DeclareModelFlags(flags, request_.model_path, request_.model);
    flags.Add(
        {.names = "-o,--output",
         .value_name = "DIR|FILE.foldc",
         .help = "A folder receives NAME.h, NAME.cc, main.cc and CMakeLists.txt; a .foldc file is "
                 "for run, bench, Python and libfoldc_runtime. Give an input several "
                 "shapes for a runner that takes each of them",
         .required = true},
        request_.folder);
    flags.IdleIf([this] { return HasCompiledExtension(request_.folder); },
                 "a .foldc file has no C++ source", [&] { DeclareRunnerFlags(flags); });
    DeclareKernelFlags(flags, request_.kernels);
    DeclareSampleTolerance(flags, request_.kernels.half);
    flags.Add({"--state", "INPUT=OUTPUT|auto",
               "Keep this output on the device as the next call's input; auto pairs the usual "
               "names, such as past and present"},
              request_.state);
    flags.Add({"--last-position", "OUTPUT",
               "Compute this output, such as logits, for the last token only"},
              request_.last_position);
    flags.Add({"--device", "opencl[:N]", "Fit the schedules to this device, instead of to any"},
              request_.device);
    flags.Add({"--depfile", "FILE", "Write the files that NAME.cc depends on, in make's syntax"},
              request_.depfile);
    flags.Add({"--dump-kernels", "DIR", "Also write each kernel as DIR/TARGET/KERNEL.cl"},
              request_.kernel_folder);
    DeclareReportFlag(flags, request_.report_path);
  }

  absl::Status Run(Console& console) override {
    FOLDC_ASSIGN_OR_RETURN(const CompileResult result, Compile(request_, console));
    const size_t sets = result.plan.signatures.size();
    console.Print(absl::StrCat(
        console.Paint(Colour::kBold, result.identifier.empty()
                                         ? request_.folder
                                         : absl::StrCat("foldc::", result.identifier, "::Model")),
        sets == 1 ? "" : absl::StrCat(", with ", sets, " shape sets"), "\n", PortTable(result.plan),
        ScheduleTable(result.plan), "\n", result.precision_text,
        result.precision_text.empty() ? "" : "\n", FileTable(result.files)));
    return absl::OkStatus();
  }

 private:
  void DeclareRunnerFlags(Flags& flags) {
    flags.Add(
        {"--name", "NAME", "Names the files and the namespace (default: the model file's stem)"},
        request_.name);
    flags.Add({"--build", "", "Also compile DIR/NAME_runner, with $CXX, $CXXFLAGS and $LDFLAGS"},
              request_.build);
    flags.Add({.names = "--weights",
               .help = "Put the weights in the program, in the text of NAME.cc at any size, or in "
                       "NAME.weights (default: auto embeds up to 8 MiB)",
               .choices = {"auto", "embed", "source", "file"}},
              request_.weights);
    flags.Add({"--tuner", "",
               "Add references and variants of the kernels, for NAME_runner --tune on a device"},
              request_.tuner);
    flags.IdleIf(
        [this] { return !request_.tuner; }, "there is no --tuner",
        [&] {
          flags.Add({"--tuner-rounds", "N", "How many more variants of each kernel (default: 8)"},
                    request_.tuner_rounds);
          flags.Add(
              {"--tuner-input", "NAME=FILE", "What the results are checked on (default: random)"},
              request_.tuner_inputs);
        });
  }

  CompileRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeCompileCommand() { return std::make_unique<CompileCommand>(); }

}  // namespace foldc::cli
