#include "tests/node/modes.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_set.h"
#include "compiler/clone.h"
#include "driver/device/device_model.h"
#include "folding_kernels/evaluator.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

// The inputs, by their digits, whose values decide an output's shape or name an axis.
struct Deciders {
  std::string_view ops;
  std::string_view inputs;
};

constexpr auto kDeciders = std::to_array<Deciders>({
    {"BlackmanWindow ConstantOfShape HammingWindow HannWindow MelWeightMatrix Range", "01234"},
    {"AffineGrid CenterCropPad CumProd CumSum Expand OneHot Reshape Split SplitToSequence Squeeze "
     "Tile TopK Unsqueeze ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
     "ReduceMin ReduceProd ReduceSum ReduceSumSquare",
     "1"},
    {"Col2Im DFT Resize Slice Upsample", "1234"},
    {"Loop", "01"},
    {"MaxUnpool", "2"},
    {"Pad STFT", "13"},
});

absl::flat_hash_set<const Value*> ShapeDeciders(const Graph& graph) {
  absl::flat_hash_set<const Value*> deciders;
  for (const Node* node = graph.last_node(); node != nullptr; node = node->previous()) {
    const bool decides = std::ranges::any_of(
        node->outputs(), [&](const Value* output) { return deciders.contains(output); });
    if (decides && !IsAnyOf(*node, "Shape Size"))
      deciders.insert(node->inputs().begin(), node->inputs().end());
    for (const Deciders& entry : kDeciders) {
      for (const char digit : IsAnyOf(*node, entry.ops) ? entry.inputs : "")
        deciders.insert(node->input(digit - '0'));
    }
    deciders.erase(nullptr);
  }
  return deciders;
}

absl::StatusOr<Model> Lowered(const NodeCase& test, Feed& feed) {
  const Graph& graph = *test.model.graph;
  const absl::flat_hash_set<const Value*> deciders = ShapeDeciders(graph);
  OptimizeOptions options;
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    const Port& port = graph.input_ports()[i];
    if (!port.declared.is_tensor()) continue;
    if (deciders.contains(graph.inputs()[i])) {
      options.input_values.push_back({port.name, test.inputs[i].tensor()});
    } else {
      options.input_shapes.push_back({port.name, test.inputs[i].tensor().shape()});
      feed[port.name] = test.inputs[i];
    }
  }
  Observer silent;
  return LowerForDevice(test.model, options, silent);
}

}  // namespace

absl::Status Evaluate(const NodeCase& test) {
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Datum> outputs, EvaluateModel(test.model, test.inputs));
  return CheckOutputs(test, outputs);
}

absl::Status Fold(const NodeCase& test) {
  Model model = CloneModel(test.model);
  OptimizeOptions options{.size_threshold = INT64_MAX};
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    const Port& port = model.graph->input_ports()[i];
    if (!port.declared.is_tensor()) return Declined("no initializer can hold input ", i);
    options.input_values.push_back({port.name, test.inputs[i].tensor()});
  }
  FOLDC_RETURN_IF_ERROR(Optimize(model, options).status());
  std::vector<Datum> outputs;
  for (const Value* output : model.graph->outputs()) {
    if (output->constant() == nullptr) return Declined(output->producer()->Describe(), " stays");
    outputs.emplace_back(*output->constant());
  }
  return CheckOutputs(test, outputs);
}

absl::Status Compile(const NodeCase& test) {
  Feed feed;
  FOLDC_ASSIGN_OR_RETURN(const Model lowered, Lowered(test, feed));
  return BuildPlan({lowered.graph.get()},
                   {.targets = {Target::ForClass(runtime::DeviceClass::kCpu)}})
      .status();
}

absl::Status RunOnDevice(const NodeCase& test) {
  static const absl::StatusOr<DeviceSetup> kSetup = SetUpDevice({});
  if (!kSetup.ok()) return Invalid(FormatError(kSetup.status()));
  FOLDC_RETURN_IF_ERROR(Compile(test));
  Feed feed;
  FOLDC_ASSIGN_OR_RETURN(const Model lowered, Lowered(test, feed));
  Observer silent;
  const auto running = DeviceModel::Start(lowered, *kSetup, silent);
  const auto outputs = running.ok() ? (*running)->Run(feed) : running.status();
  // What compiles must run.
  return outputs.ok() ? CheckOutputs(test, *outputs) : Invalid(FormatError(outputs.status()));
}

}  // namespace foldc
