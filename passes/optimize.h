// From a loaded model to a folded and simplified one.
#ifndef FOLDC_PASSES_OPTIMIZE_H_
#define FOLDC_PASSES_OPTIMIZE_H_

#include <optional>
#include <string>
#include <vector>

#include "compiler/rewrite/pass_manager.h"

namespace foldc {

struct InputShape {
  std::string name;  // May be empty if the model has one input.
  Shape shape;       // -1 leaves a dimension as it is.
};

struct InputValue {
  std::string name;
  Tensor value;
};

// What the user says of a named dimension of the inputs. It is pinned if `min` is `max`.
struct DimRange {
  std::string name;
  int64_t min = 0;
  int64_t typical = 0;
  int64_t max = 0;
};

struct OptimizeOptions {
  std::vector<InputShape> input_shapes;
  std::vector<InputValue> input_values;  // These inputs become constants.
  bool freeze_initializers = false;
  std::vector<DimRange> dims;

  // Cutting the graph: values that become its inputs or outputs, and outputs to drop.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> unused_outputs;

  // The most that one fold may add to the file. By default all together add at most about 1%.
  std::optional<int64_t> size_threshold;

  std::vector<std::string> skipped_passes;
  std::vector<std::string> skipped_ops;
  std::vector<std::string> skipped_nodes;

  int target_opset = 0;                 // 0 keeps the model's, or the oldest that will do.
  std::optional<DType> weight_type;     // int8 or int4, to quantise the weights.
  std::optional<int64_t> weight_block;  // Weights that share a scale; 0 for a whole channel.

  // For code generation: overridable defaults are taken, and the file's size is no limit, but
  // large broadcasts and dequantised weights stay unfolded.
  bool for_device = false;
  bool time_passes = false;
  std::string spill_folder;  // As in PassOptions.
};

struct QuantizedWeight {
  std::string name;
  DType type = DType::kUndefined;
  Shape shape;
  int64_t block = 0;          // 0 if each channel has a scale.
  double relative_error = 0;  // The norm of the error over that of the weight.
};

struct OptimizeResult {
  Journal journal;
  std::vector<std::string> frozen_inputs;  // Those that now are constants, at their defaults.
  std::vector<QuantizedWeight> quantized;
};

// Afterwards every value has the best type that is known. On failure `model` is of no further use.
absl::StatusOr<OptimizeResult> Optimize(Model& model, const OptimizeOptions& options = {});

// Gives `model` the inputs and outputs that Optimize would, and readies it for the evaluator: types
// are inferred, functions inlined and dead nodes erased, but nothing is folded or simplified.
absl::StatusOr<OptimizeResult> ApplyInterface(Model& model, const OptimizeOptions& options);

// The passes that Optimize runs, in order.
absl::Span<const Pass> OptimizePasses();
// Those of them that it runs for a device.
absl::Span<const Pass> DevicePasses();

}  // namespace foldc

#endif  // FOLDC_PASSES_OPTIMIZE_H_
