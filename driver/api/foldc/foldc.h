// foldc as a library, for C++17 and later. In CMake: find_package(foldc), then link foldc::foldc.
//
//   const auto model = foldc::OnnxModel::Load("net.onnx", {.input_shapes = {"x:1,3,224,224"}});
//   model.Optimize("small.onnx");
//   model.Compile("runner");
//   std::cout << model.Report(foldc::ReportFormat::kText);
//
// Failures throw foldc::Error, and leave earlier output files as they were. Nothing is printed.
// Each option is the command line's flag of the same name. Later releases add members at the end
// of these structs, so programs build against them unchanged, but must be rebuilt.
#ifndef FOLDC_FOLDC_H_
#define FOLDC_FOLDC_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace foldc {

// "0.1.0"
std::string Version();

// what() names the file or node, the cause and, if there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ModelOptions {
  std::vector<std::string> input_shapes{};  // "x:1,3,224,224". Compile takes several for an input.
  std::vector<std::string> input_values{};  // "rate=16000", "mask=mask.npy"
  bool freeze_initializers = false;
  std::vector<std::string> outputs{};  // If any, the values that replace the model's outputs.
  std::vector<std::string> dims{};     // "batch=4", or "length=1:128:512" for MIN:TYPICAL:MAX.
};

struct OptimizerOptions {
  std::optional<int64_t> size_threshold{};  // The most bytes that one fold may add to the file.
  std::vector<std::string> skipped_passes{};
};

struct OptimizeSummary {
  int64_t nodes_before = 0;  // Subgraphs and Constant nodes included.
  int64_t nodes_after = 0;
  int64_t bytes_before = 0;  // External data included.
  int64_t bytes_after = 0;
};

struct RunnerOptions {
  std::string name{};                  // Of the files and the namespace; else the model's stem.
  std::string precision = "fp32";      // Or "tf32", "fp16".
  std::string storage = "buffer";      // Or "image".
  std::vector<std::string> targets{};  // As --target spells them; none means the default ones.
  std::filesystem::path tuning{};
  std::string weights = "auto";  // Or "embed", "file".
};

enum class ReportFormat : uint8_t { kText, kJson, kDot, kHtml };

// A loaded model. It never changes, and copies are cheap. Its files are mapped, not read: while it
// lives they may be replaced or deleted, but not written in place.
class OnnxModel {
 public:
  // A binary .onnx file with its external data, or ONNX's text syntax.
  static OnnxModel Load(const std::filesystem::path& path, const ModelOptions& options = {});

  // Writes the folded and simplified model, as text if `output` ends in .onnxtxt.
  OptimizeSummary Optimize(const std::filesystem::path& output,
                           const OptimizerOptions& options = {}) const;

  // Writes a runner's sources into `folder`, and returns their paths.
  std::vector<std::filesystem::path> Compile(const std::filesystem::path& folder,
                                             const RunnerOptions& options = {}) const;

  // What `foldc inspect` prints.
  std::string Report(ReportFormat format, const OptimizerOptions& options = {}) const;

 private:
  struct State;
  explicit OnnxModel(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace foldc

#endif  // FOLDC_FOLDC_H_
