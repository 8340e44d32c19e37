#include "tests/node/modes.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_set.h"
#include "compiler/ir/clone.h"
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
    for (const Value* captured : decides ? node->CapturedValues() : std::vector<Value*>()) {
      if (IsInteger(captured->dtype())) deciders.insert(captured);
    }
    for (const Deciders& entry : kDeciders) {
      for (const char digit : IsAnyOf(*node, entry.ops) ? entry.inputs : "")
        deciders.insert(node->input(digit - '0'));
    }
    deciders.erase(nullptr);
  }
  return deciders;
}

// A test that compiles.
struct Compiled {
  Model model;
  Feed feed;
  TensorOutputs outputs;
};

absl::StatusOr<Compiled> CompileWith(const NodeCase& test,
                                     const absl::flat_hash_set<const Value*>& constants) {
  const Graph& graph = *test.model.graph;
  OptimizeOptions options;
  Feed feed;
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    const Port& port = graph.input_ports()[i];
    if (port.declared.is_tensor() && constants.contains(graph.inputs()[i])) {
      options.input_values.push_back({port.name, test.inputs[i].tensor()});
      continue;
    }
    if (port.declared.is_tensor())
      options.input_shapes.push_back({port.name, test.inputs[i].tensor().shape()});
    feed[port.name] = test.inputs[i];
  }
  Observer silent;
  FOLDC_ASSIGN_OR_RETURN(Model lowered,
                         LowerForDevice(WithTensorInputs(test.model, feed), options, silent));
  TensorOutputs outputs(*lowered.graph);
  FOLDC_RETURN_IF_ERROR(
      BuildPlan({lowered.graph.get()}, {.targets = {KnownTargets().back()}}).status());
  return Compiled{std::move(lowered), TensorsOf(feed), std::move(outputs)};
}

absl::StatusOr<Compiled> CompileEitherWay(const NodeCase& test) {
  absl::StatusOr<Compiled> compiled = CompileWith(test, {});
  if (!IsDeclined(compiled.status())) return compiled;
  return CompileWith(test, ShapeDeciders(*test.model.graph));
}

// Adds a test to `graph`, with inputs and outputs of its own.
void Append(std::string_view name, const Compiled& test, Graph& graph, Feed& feed) {
  const Graph& own = *test.model.graph;
  std::vector<Value*> inputs;
  for (Port port : own.input_ports()) {
    const Datum& datum = test.feed.at(port.name);
    port.name = absl::StrCat(name, "/", port.name);
    feed[port.name] = datum;
    inputs.push_back(graph.AddInput(port));
    inputs.back()->set_type(own.inputs()[inputs.size() - 1]->type());
  }
  for (Value* output : InlineGraph(own, inputs, graph, nullptr).outputs) {
    graph.AddOutput({.name = absl::StrCat("output", graph.outputs().size())}, output);
  }
}

absl::StatusOr<std::vector<Datum>> Run(const Model& lowered, const Feed& feed) {
  // To hand over a binary for the cache, PoCL compiles every kernel a second time.
  static const absl::StatusOr<DeviceSetup> kSetup = SetUpDevice({.no_cache = true});
  FOLDC_RETURN_IF_ERROR(kSetup.status());
  Observer silent;
  FOLDC_ASSIGN_OR_RETURN(const auto running, DeviceModel::Start(lowered, *kSetup, silent));
  return running->Run(feed);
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

absl::Status CompileAsItIs(const NodeCase& test) { return CompileWith(test, {}).status(); }

absl::Status Compile(const NodeCase& test) { return CompileEitherWay(test).status(); }

std::vector<absl::Status> RunOnDevice(absl::Span<const NodeCase> tests) {
  std::vector<absl::Status> verdicts;
  std::vector<std::pair<size_t, TensorOutputs>> running;
  Model all;
  Feed feed;
  for (const NodeCase& test : tests) {
    const absl::StatusOr<Compiled> compiled = CompileEitherWay(test);
    verdicts.push_back(compiled.status());
    if (!compiled.ok()) continue;
    running.emplace_back(verdicts.size() - 1, compiled->outputs);
    Append(test.name, *compiled, *all.graph, feed);
  }
  if (running.empty()) return verdicts;
  const absl::StatusOr<std::vector<Datum>> tensors = Run(all, feed);
  size_t first = 0;
  for (const auto& [index, outputs] : running) {
    const NodeCase& test = tests[index];
    if (tensors.ok()) {
      verdicts[index] =
          CheckOutputs(test, outputs.Joined(absl::MakeConstSpan(*tensors).subspan(first)));
      first += outputs.num_tensors();
    } else {
      // What compiles must run. Alone, the test at fault shows.
      verdicts[index] =
          tests.size() == 1 ? Invalid(FormatError(tensors.status())) : RunOnDevice({&test, 1})[0];
    }
  }
  return verdicts;
}

}  // namespace foldc
