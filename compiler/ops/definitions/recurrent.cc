// RNN, GRU and LSTM: one product for the inputs of all steps, then a Scan for each direction.
#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/match.h"
#include "compiler/ops/definitions/body.h"

namespace foldc {
namespace {

enum Input : uint8_t { kX, kW, kR, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };

struct ActivationKind {
  std::string_view op;
  int num_parameters;
};

constexpr auto kActivationKinds = std::to_array<ActivationKind>({
    {"Relu", 0},
    {"Tanh", 0},
    {"Sigmoid", 0},
    {"Softsign", 0},
    {"Softplus", 0},
    {"LeakyRelu", 1},
    {"ThresholdedRelu", 1},
    {"Elu", 1},
    {"Affine", 2},
    {"ScaledTanh", 2},
    {"HardSigmoid", 2},
});

struct Nonlinearity {
  Term operator()(Term x) const {
    if (op != "Affine" && op != "ScaledTanh") return x.Apply(op, {}, attributes);
    const float alpha = attributes.Float("alpha", 1);
    if (op == "Affine") return (x * alpha) + attributes.Float("beta", 0);
    return (x * attributes.Float("beta", 1)).Apply("Tanh") * alpha;
  }

  std::string_view op;
  Attributes attributes;
};

// Each activation takes the alpha and beta that it needs off the front of their lists.
absl::StatusOr<std::vector<Nonlinearity>> ReadActivations(const Attributes& attributes,
                                                          const std::vector<std::string>& defaults,
                                                          int64_t directions) {
  const auto* stated = attributes.Find<std::vector<std::string>>("activations");
  const size_t count = defaults.size() * directions;
  if (stated != nullptr && stated->size() < count)
    return Invalid("it needs ", count, " activations");
  std::vector<Nonlinearity> activations;
  std::array<size_t, 2> taken = {};
  for (size_t i = 0; i < count; ++i) {
    const std::string& name = stated != nullptr ? (*stated)[i] : defaults[i % defaults.size()];
    const auto* kind = std::ranges::find_if(kActivationKinds, [&](const ActivationKind& k) {
      return absl::EqualsIgnoreCase(k.op, name);
    });
    if (kind == kActivationKinds.end())
      return Invalid("activation ", Quoted(name), " is not one that ONNX defines");
    activations.push_back({.op = kind->op});
    for (int p = 0; p < kind->num_parameters; ++p) {
      const std::string_view parameter = p == 0 ? "alpha" : "beta";
      const auto* list =
          attributes.Find<std::vector<float>>(absl::StrCat("activation_", parameter));
      if (list != nullptr && taken[p] < list->size())
        activations.back().attributes.Set(parameter, (*list)[taken[p]++]);
    }
  }
  return activations;
}

struct Layer {
  bool is_lstm = false;
  bool is_gru = false;
  bool batch_first = false;
  bool reversed = false;  // Its only direction.
  int64_t directions = 1;
  int64_t gates = 1;
  Dim steps;
  Dim batch;
  int64_t hidden = 0;
  std::vector<Nonlinearity> activations;
};

absl::StatusOr<Layer> ReadLayer(const Body& body) {
  FOLDC_RETURN_IF_ERROR(body.KnownShape(kR).status());
  const std::string_view direction = body.attributes().String("direction", "forward");
  Layer layer{.is_lstm = body.node().Is("LSTM"),
              .is_gru = body.node().Is("GRU"),
              .batch_first = body.attributes().Int("layout", 0) != 0,
              .reversed = direction == "reverse",
              .directions = direction == "bidirectional" ? 2 : 1,
              .hidden = body.dim(kR, 2).number()};
  std::vector<std::string> defaults = {"Tanh"};
  if (layer.is_gru) defaults = {"Sigmoid", "Tanh"};
  if (layer.is_lstm) defaults = {"Sigmoid", "Tanh", "Tanh"};
  if (defaults.size() > 1) layer.gates = std::ssize(defaults) + 1;
  layer.steps = body.dim(kX, layer.batch_first ? 1 : 0);
  layer.batch = body.dim(kX, layer.batch_first ? 0 : 1);
  const int64_t width = layer.gates * layer.hidden;
  const bool fits = body.rank(kX) == 3 &&
                    body.shape_of(kR) == Dims{layer.directions, width, layer.hidden} &&
                    MayEqual(body.shape_of(kW), Dims{layer.directions, width, body.dim(kX, 2)}) &&
                    (!body.has(kBias) || body.shape_of(kBias) == Dims{layer.directions, 2 * width});
  if (!fits) return Invalid("its weights do not fit input ", ShapeText(body.shape_of(kX)));
  if (layer.steps.Is(0)) return Declined("it has 0 steps");
  FOLDC_ASSIGN_OR_RETURN(layer.activations,
                         ReadActivations(body.attributes(), defaults, layer.directions));
  return layer;
}

// One direction's step. It gets the weighted input and the states, and gives the next states.
class Cell {
 public:
  Cell(const Body& body, const Layer& layer, int64_t direction)
      : layer_(&layer),
        attributes_(&body.attributes()),
        activations_(&layer.activations[layer.activations.size() / layer.directions * direction]),
        resets_late_(layer.is_gru && attributes_->Int("linear_before_reset", 0) != 0),
        recurrence_(body.in(kR).At(0, direction).Transpose({1, 0})) {
    const int64_t width = layer.gates * layer.hidden;
    if (body.has(kBias)) {
      const Term both = body.in(kBias).At(0, direction);
      input_bias_ = both.Slice(0, 0, width);
      recurrence_bias_ = both.Slice(0, width, width);
      if (!resets_late_) input_bias_ = input_bias_ + std::exchange(recurrence_bias_, {});
    }
    if (layer.is_gru && !resets_late_) {
      candidate_recurrence_ = Gate(recurrence_, 2);
      recurrence_ = recurrence_.Slice(-1, 0, 2 * layer.hidden);
    }
    for (int gate = 0; gate < 3 && body.has(kPeepholes); ++gate)
      peepholes_[gate] = Gate(body.in(kPeepholes).At(0, direction), gate);
  }

  Term input_bias() const { return input_bias_; }

  Terms Step(Term input, const Terms& states) const {
    const Term recurrent = states[0].Apply("MatMul", {recurrence_}) + recurrence_bias_;
    if (layer_->is_lstm) return LstmStep(input + recurrent, states[1]);
    if (layer_->is_gru) return {GruStep(input, recurrent, states[0])};
    return {Activate(0, input + recurrent)};
  }

 private:
  Term Gate(Term gates, int index) const {
    return gates.Slice(-1, index * layer_->hidden, layer_->hidden);
  }

  Term Activate(int which, Term x) const {
    const auto* clip = attributes_->Find<float>("clip");
    return activations_[which](clip == nullptr ? x : x.Clamp(-*clip, *clip));
  }

  Term GruStep(Term input, Term recurrent, Term hidden) const {
    const Term update = Activate(0, Gate(input, 0) + Gate(recurrent, 0));
    const Term reset = Activate(0, Gate(input, 1) + Gate(recurrent, 1));
    const Term recalled = resets_late_ ? reset * Gate(recurrent, 2)
                                       : (reset * hidden).Apply("MatMul", {candidate_recurrence_});
    return ((1 - update) * Activate(1, Gate(input, 2) + recalled)) + (update * hidden);
  }

  // The gates are input, output, forget and cell.
  Terms LstmStep(Term gates, Term cell) const {
    const auto open = [&](int gate, Term seen) {
      return Activate(0, Gate(gates, gate) + (peepholes_[gate] ? seen * peepholes_[gate] : Term()));
    };
    const Term input = open(0, cell);
    const Term forget = attributes_->Int("input_forget", 0) != 0 ? 1 - input : open(2, cell);
    const Term next = (forget * cell) + (input * Activate(1, Gate(gates, 3)));
    return {open(1, next) * activations_[2](next), next};
  }

  const Layer* layer_;
  const Attributes* attributes_;
  const Nonlinearity* activations_;
  bool resets_late_;
  Term recurrence_;
  Term candidate_recurrence_;
  Term input_bias_;
  Term recurrence_bias_;
  std::array<Term, 3> peepholes_;
};

// Fills the body of `scan`. Past its length, a sequence keeps its states and gives zeros.
void DefineStep(const Body& body, Node& scan, const Cell& cell, size_t num_states) {
  Graph& step = scan.AddSubgraph("body");
  Terms arguments;
  for (int i = 0; i < scan.num_inputs(); ++i)
    arguments.emplace_back(step.AddInput({.name = absl::StrCat("argument", i)}), body);
  Terms results = cell.Step(arguments[num_states], arguments);
  results.push_back(results[0]);
  for (size_t i = 0; i < results.size(); ++i) {
    if (arguments.size() > num_states + 1) {
      results[i] =
          arguments.back().Where(results[i], i < num_states ? arguments[i] : results[i].Number(0));
    }
    step.AddOutput({.name = absl::StrCat("result", i)}, results[i].value());
  }
}

// The outputs of one direction: all hidden states, then the last states.
Terms RunDirection(const Body& body, const Layer& layer, int64_t direction) {
  const Cell cell(body, layer, direction);
  const Term x = layer.batch_first ? body.in(kX).Transpose({1, 0, 2}) : body.in(kX);
  const int num_states = layer.is_lstm ? 2 : 1;
  Terms inputs;
  for (int index = kInitialHidden; index < kInitialHidden + num_states; ++index) {
    inputs.push_back(body.has(index) ? body.in(index).At(layer.batch_first ? 1 : 0, direction)
                                     : x.Number(0).Expand({layer.batch, layer.hidden}));
  }
  inputs.push_back(x.Apply("MatMul", {body.in(kW).At(0, direction).Transpose({1, 0})}) +
                   cell.input_bias());
  if (body.has(kLengths)) {
    inputs.push_back(Less(body.Iota({layer.steps, 1, 1}),
                          body.in(kLengths).As(DType::kInt64).Reshape({layer.batch, 1})));
  }
  const int64_t scanned = std::ssize(inputs) - num_states;
  const int64_t backwards = layer.reversed || direction == 1 ? 1 : 0;
  Node& scan = AddBodyNode("Scan", inputs,
                           {{"num_scan_inputs", scanned},
                            {"scan_input_directions", Ints(scanned, backwards)},
                            {"scan_output_directions", Ints{backwards}}});
  DefineStep(body, scan, cell, num_states);
  Terms outputs(num_states + 1);
  for (int i = 1; i <= num_states + 1; ++i)
    outputs[i % outputs.size()] = Term(scan.AddOutput("state"), body);
  return outputs;
}

absl::Status Recurrent(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const Layer layer, ReadLayer(body));
  std::vector<Terms> directions;
  directions.reserve(layer.directions);
  for (int64_t direction = 0; direction < layer.directions; ++direction)
    directions.push_back(RunDirection(body, layer, direction));
  Terms outputs;
  for (size_t i = 0; i < directions[0].size(); ++i) {
    const int64_t axis = i == 0 ? 1 : 0;
    Terms parts;
    for (const Terms& direction : directions) parts.push_back(direction[i].Unsqueeze(axis));
    const Term joined = Concat(parts, axis);
    outputs.push_back(
        layer.batch_first ? joined.Transpose(i == 0 ? Ints{2, 0, 1, 3} : Ints{1, 0, 2}) : joined);
  }
  return body.Return(outputs);
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"GRU", 3, Recurrent},
    {"LSTM", 3, Recurrent},
    {"RNN", 3, Recurrent},
});

}  // namespace

Definitions RecurrentDefinitions() { return kDefinitions; }

}  // namespace foldc
