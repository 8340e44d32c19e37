// From a model's file to a runner's files, or to a .foldc file.
#ifndef FOLDC_DRIVER_COMPILE_COMPILE_H_
#define FOLDC_DRIVER_COMPILE_COMPILE_H_

#include <filesystem>
#include <string>
#include <vector>

#include "driver/common/model_request.h"
#include "driver/device/build.h"

namespace foldc {

struct CompileRequest {
  std::string model_path;
  // An input may have several shapes or values: the n-th of each input belongs to shape set n.
  ModelRequest model;
  KernelRequest kernels;
  std::string device;            // If given, as in DeviceRequest: the schedules are fitted to it.
  std::string folder;            // Or a .foldc file.
  std::string name;              // If empty, the stem of the model's file.
  std::string weights = "auto";  // Or "embed", "source", "file".
  std::string depfile;           // If given, receives the files that NAME.cc depends on.
  std::string report_path;       // If given, receives a report on the first shape set.
  bool build = false;
  std::vector<std::string> state;          // "INPUT=OUTPUT" or "auto".
  std::vector<std::string> last_position;  // Outputs that keep only that.
  std::string kernel_folder;               // If given, receives each kernel's source.
  bool tuner = false;                      // Whether the runner can check and tune itself.
  int64_t tuner_rounds = 8;
  std::vector<std::string> tuner_inputs;  // "NAME=FILE"
};

struct CompileResult {
  std::string identifier;  // In foldc::NAME and foldc_NAME_run. Empty for a .foldc file.
  std::vector<std::filesystem::path> files;
  runtime::Plan plan;
  std::string precision_text;  // For fp16: what stays fp32.
};

absl::StatusOr<CompileResult> Compile(const CompileRequest& request, Observer& observer);
// The same, if the request's model is loaded already, and has only the positions that it asks for.
absl::StatusOr<CompileResult> Compile(const Model& model, const CompileRequest& request,
                                      Observer& observer);

// The plan for a loaded model, with a signature for each of `sets`. `state` is as in the request.
absl::StatusOr<CompiledModel> CompileShapeSets(const Model& model,
                                               absl::Span<const OptimizeOptions> sets,
                                               const CodegenOptions& codegen, Observer& observer,
                                               absl::Span<const std::string> state = {});

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMPILE_COMPILE_H_
