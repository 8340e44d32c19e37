#include "passes/optimize.h"

#include <algorithm>

#include "compiler/base/status.h"
#include "compiler/infer/disputes.h"
#include "compiler/io/functions.h"
#include "compiler/io/model_writer.h"
#include "compiler/ir/clone.h"
#include "compiler/onnx/schemas.h"
#include "passes/fold/passes.h"
#include "passes/interface.h"
#include "passes/limits.h"
#include "passes/opset/opset.h"
#include "passes/quantize/weights.h"
#include "passes/simplify/passes.h"

namespace foldc {
namespace {

// Enough for shapes, indices and masks of a few elements.
constexpr Budget kModestBudget = {.per_change = 1024, .total = 24 << 10};

absl::Status CheckOpset(const Model& model) {
  const int opset = model.OpsetOf();
  absl::Status status;
  if (opset > 0 && opset <= NewestOpset()) return status;
  ForEachNode(*model.graph, [&](const Node& node) {
    if (!node.op().domain.empty() || !status.ok()) return;
    status = opset == 0 ? Invalid("the model does not import the standard domain")
                        : WithRemedy(Declined("foldc knows opsets up to ", NewestOpset()),
                                     "export the model with one of those");
    status = WithSubject(status, node.Describe());
  });
  return status;
}

PassOptions PassOptionsOf(const OptimizeOptions& options) {
  PassOptions result = {.skipped_passes = options.skipped_passes,
                        .skipped_ops = options.skipped_ops,
                        .skipped_nodes = options.skipped_nodes,
                        .spill_folder = options.spill_folder,
                        .time_passes = options.time_passes};
  if (options.for_device) {
    result.prepare = SetDeviceLimits;
  } else {
    result.budget = kModestBudget;
  }
  if (options.size_threshold) result.budget = {.per_change = *options.size_threshold};
  return result;
}

// Folds that grow the file may free more than they add further on, or add too little to matter. So
// they are tried on a copy, which is kept if the file stays within 1%. Taking all or none of them
// also means that a second run has nothing left to spend.
void TryLargerFolds(Model& model, PassOptions options, Journal& journal) {
  const int64_t percent = model.file_bytes / 100;
  options.budget.per_change = std::max<int64_t>(percent, 1 << 20);
  options.budget.total = 8 * options.budget.per_change;
  Model trial = CloneModel(model);
  Journal trial_journal = journal;
  if (!RunPasses(trial, OptimizePasses(), options, &trial_journal).ok()) return;
  RemoveUnusedFunctions(trial);
  constexpr int64_t kSlack = 48 << 10;
  if (std::ssize(WriteModelProto(trial)) > model.file_bytes + (percent * 9 / 10) + kSlack) return;
  model = std::move(trial);
  journal = std::move(trial_journal);
}

absl::Status Simplify(Model& model, const OptimizeOptions& options, Journal& journal) {
  const PassOptions pass_options = PassOptionsOf(options);
  const absl::Span<const Pass> passes = options.for_device ? DevicePasses() : OptimizePasses();
  FOLDC_RETURN_IF_ERROR(RunPasses(model, passes, pass_options, &journal));
  if (journal.over_budget > 0 && !options.size_threshold)
    TryLargerFolds(model, pass_options, journal);
  return absl::OkStatus();
}

// Afterwards other rewrites may apply.
absl::Status ChangeOpset(Model& model, const OptimizeOptions& options, Journal& journal) {
  const int least = OpsetForQuantizing(model, options);
  const int target =
      options.target_opset > 0 ? options.target_opset : std::max(model.OpsetOf(), least);
  if (target < least) {
    return WithRemedy(Invalid("such quantised weights need opset ", least),
                      absl::StrCat("give --target-opset ", least, " or later, or none"));
  }
  if (target == model.OpsetOf()) return absl::OkStatus();
  FOLDC_RETURN_IF_ERROR(ConvertOpset(model, target, PassOptionsOf(options), journal));
  return Simplify(model, options, journal);
}

void Finish(Model& model, const OptimizeOptions& options) {
  RemoveUnusedFunctions(model);
  Declaring declaring = Declaring::kMissingSizes;
  if (!options.input_shapes.empty() || !options.input_values.empty() || !options.dims.empty())
    declaring = Declaring::kAllSizes;
  if (!options.for_device && HasDisputedSize(*model.graph)) declaring = Declaring::kRanks;
  DeclareOutputs(*model.graph, declaring);
}

}  // namespace

absl::StatusOr<OptimizeResult> ApplyInterface(Model& model, const OptimizeOptions& options) {
  OptimizeResult result;
  FOLDC_RETURN_IF_ERROR(UpgradeOldOpset(model));
  FOLDC_ASSIGN_OR_RETURN(result.frozen_inputs, ChangeInterface(model, options));
  const Pass& inline_functions = *std::ranges::find(FoldPasses(), &InlineFunction, &Pass::apply);
  FOLDC_RETURN_IF_ERROR(
      RunPasses(model, {inline_functions}, {.prepare = SetDeviceLimits}, &result.journal));
  Finish(model, options);
  return result;
}

absl::StatusOr<OptimizeResult> Optimize(Model& model, const OptimizeOptions& options) {
  OptimizeResult result;
  FOLDC_RETURN_IF_ERROR(CheckOpset(model));
  FOLDC_RETURN_IF_ERROR(UpgradeOldOpset(model));
  FOLDC_ASSIGN_OR_RETURN(result.frozen_inputs, ChangeInterface(model, options));
  FOLDC_RETURN_IF_ERROR(Simplify(model, options, result.journal));
  FOLDC_RETURN_IF_ERROR(ChangeOpset(model, options, result.journal));
  FOLDC_ASSIGN_OR_RETURN(result.quantized, QuantizeWeights(model, options));
  Finish(model, options);
  return result;
}

absl::Span<const Pass> OptimizePasses() {
  static const auto* const kPasses = [] {
    auto* passes = new std::vector<Pass>(FoldPasses().begin(), FoldPasses().end());
    passes->insert(passes->end(), SimplifyPasses().begin(), SimplifyPasses().end());
    return passes;
  }();
  return *kPasses;
}

absl::Span<const Pass> DevicePasses() {
  static const auto* const kPasses = [] {
    auto* passes = new std::vector<Pass>(OptimizePasses().begin(), OptimizePasses().end());
    std::erase_if(*passes, [](const Pass& pass) { return pass.only_for_files; });
    return passes;
  }();
  return *kPasses;
}

}  // namespace foldc
