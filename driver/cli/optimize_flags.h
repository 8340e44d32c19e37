// The flags of `foldc optimize`, with onnxsim's and onnxslim's spellings.
#ifndef FOLDC_DRIVER_CLI_OPTIMIZE_FLAGS_H_
#define FOLDC_DRIVER_CLI_OPTIMIZE_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "compiler/io/save.h"
#include "driver/cli/command.h"
#include "driver/common/model_request.h"
#include "driver/optimize/check.h"
#include "driver/optimize/conversion.h"

namespace foldc::cli {

class OptimizeFlags {
 public:
  void Declare(Flags& flags);

  const std::string& model_path() const { return model_path_; }
  // Empty if nothing is to be written.
  absl::StatusOr<std::string> OutputPath() const;
  // Those that flags name, to be read.
  std::vector<std::string> InputFiles(const Graph& graph) const;
  bool only_inspects() const { return only_inspects_; }
  bool lists_passes() const { return lists_passes_; }
  bool is_verbose() const { return is_verbose_; }
  bool is_quiet() const { return is_quiet_; }

  absl::StatusOr<OptimizeOptions> Options(const Model& model, Observer& observer) const;
  absl::StatusOr<SaveOptions> Saving() const;
  std::optional<CheckRequest> Check() const;
  ConversionRequest Conversion() const;

 private:
  void DeclareOpsetAndWeights(Flags& flags);
  absl::Status ResolveOpsetAndWeights(OptimizeOptions& options) const;
  void DeclareSaving(Flags& flags);
  void DeclareSkips(Flags& flags);
  void DeclareTypes(Flags& flags);
  void DeclareCheck(Flags& flags);
  void DeclarePeersOthers(Flags& flags);
  absl::Status ResolveSkips(const Model& model, OptimizeOptions& options, Observer& observer) const;

  std::string model_path_;
  std::string output_;
  std::string positional_output_;
  ModelRequest request_;
  std::vector<std::string> inputs_;
  std::vector<std::string> unused_outputs_;
  std::optional<std::string> size_threshold_;
  std::optional<std::string> large_tensor_;

  std::vector<std::string> skipped_passes_;
  std::vector<std::string> skipped_peer_passes_;
  std::vector<std::string> skipped_ops_;
  std::vector<std::string> skipped_nodes_;
  bool skips_batch_norm_ = false;
  bool skips_folding_ = false;
  bool skips_shapes_ = false;

  std::optional<std::string> target_opset_;
  std::string weight_type_;
  int64_t weight_block_ = -1;

  bool external_data_ = false;
  std::optional<std::string> external_threshold_;

  bool checks_ = false;
  int64_t check_rounds_ = 0;
  CheckRequest check_;

  ConversionRequest types_;

  bool lists_passes_ = false;
  bool is_verbose_ = false;
  bool is_quiet_ = false;
  bool only_inspects_ = false;
  bool ignored_switch_ = false;
  std::vector<std::string> ignored_values_;
};

}  // namespace foldc::cli

#endif  // FOLDC_DRIVER_CLI_OPTIMIZE_FLAGS_H_
