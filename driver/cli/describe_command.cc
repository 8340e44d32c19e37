#include "compiler/io/load.h"
#include "driver/cli/commands.h"
#include "driver/cli/device_flags.h"
#include "driver/cli/model_flags.h"
#include "driver/compile/model_description.h"
#include "driver/device/compiled_file.h"

namespace foldc::cli {
namespace {

class DescribeCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    DeclareModelFlags(flags, path_, request_);
    flags.Add({"--no-kernels", "", "Do not look for nodes that OpenCL cannot run"}, no_kernels_);
    DeclareKernelFlags(flags, kernels_);
    // Hidden: a session gives this command all of compile's flags.
    flags.Add({"--state,--last-position"}, unused_);
  }

  absl::Status Run(Console& console) override {
    FOLDC_ASSIGN_OR_RETURN(const runtime::Description description, Describe(console));
    console.Print(runtime::DescriptionText(description));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<runtime::Description> Describe(Console& console) const {
    if (IsCompiledFile(path_)) {
      FOLDC_ASSIGN_OR_RETURN(const CompiledFile file, LoadCompiledFile(path_));
      return file.description;
    }
    FOLDC_ASSIGN_OR_RETURN(const CodegenOptions codegen, ResolveKernelRequest(kernels_, nullptr));
    FOLDC_ASSIGN_OR_RETURN(const Model model, LoadModel(path_));
    FOLDC_ASSIGN_OR_RETURN(const auto sets, ResolveShapeSets(request_, *model.graph));
    FOLDC_ASSIGN_OR_RETURN(runtime::Description description,
                           About(path_, DescribeModel(model, sets[0])));
    if (no_kernels_) return description;
    FOLDC_RETURN_IF_ERROR(
        WithSubject(AddRefusals(model, sets[0], codegen, description, console), path_));
    return description;
  }

  std::string path_;
  ModelRequest request_;
  KernelRequest kernels_;
  std::vector<std::string> unused_;
  bool no_kernels_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDescribeCommand() { return std::make_unique<DescribeCommand>(); }

}  // namespace foldc::cli
