// One step of an optimiser. The inputs are a rate, the number of earlier steps, and lists of
// weights, their gradients and each kind of state. The outputs are the new weights and states.
#include <array>

#include "compiler/ops/definitions/other_domains.h"

namespace foldc {
namespace {

// For one tensor of weights.
struct Step {
  const Attributes& attributes;
  Term rate;
  Term count;
  Term weights;
  Term gradient;  // Regularised.
  Terms states;

  Term FirstOrLater(Term at_first, Term later) const {
    return Less(count.Number(0), count).Where(later, at_first);
  }
};

Terms Adagrad(const Step& step) {
  const Term rate = step.rate / ((step.count * step.attributes.Float("decay_factor", 0)) + 1);
  const Term squares = step.states[0] + (step.gradient * step.gradient);
  const Term norm = squares.Apply("Sqrt") + step.attributes.Float("epsilon", 1e-6F);
  return {step.weights - (rate * step.gradient / norm), squares};
}

Terms Adam(const Step& step) {
  const double alpha = step.attributes.Float("alpha", 0.9F);
  const double beta = step.attributes.Float("beta", 0.999F);
  const Term mean = (step.states[0] * alpha) + (step.gradient * (1 - alpha));
  const Term squares = (step.states[1] * beta) + (step.gradient * step.gradient * (1 - beta));
  const auto bias = [&](double decay) {
    return 1 - step.count.Number(decay).Apply("Pow", {step.count});
  };
  const Term rate =
      step.FirstOrLater(step.rate, step.rate * bias(beta).Apply("Sqrt") / bias(alpha));
  const Term norm = squares.Apply("Sqrt") + step.attributes.Float("epsilon", 1e-6F);
  const double kept = 1 - step.attributes.Float("norm_coefficient_post", 0);
  return {(step.weights - (rate * mean / norm)) * kept, mean, squares};
}

Terms Momentum(const Step& step) {
  const double alpha = step.attributes.Float("alpha", 0);
  const Term push =
      step.FirstOrLater(step.gradient, step.gradient * step.attributes.Float("beta", 1));
  const Term velocity = (step.states[0] * alpha) + push;
  const bool looks_ahead = step.attributes.String("mode", "standard") == "nesterov";
  const Term direction = looks_ahead ? step.gradient + (velocity * alpha) : velocity;
  return {step.weights - (step.rate * direction), velocity};
}

template <Terms (*kUpdate)(const Step&), int kStates>
absl::Status Optimizer(Body& body) {
  const int inputs = body.node().num_inputs();
  const int tensors = (inputs - 2) / (kStates + 2);
  if (inputs != 2 + (tensors * (kStates + 2))) {
    return Invalid("it needs ", kStates + 2, " inputs for each tensor of weights");
  }
  for (int i = 0; i < inputs; ++i) FOLDC_RETURN_IF_ERROR(body.KnownRank(i).status());
  Terms outputs(static_cast<size_t>(tensors) * (kStates + 1));
  for (int i = 0; i < tensors; ++i) {
    const auto list = [&](int which) { return body.in(2 + (which * tensors) + i); };
    Step step{.attributes = body.attributes(),
              .rate = body.in(0).Like(list(0)),
              .count = body.in(1).Like(list(0)),
              .weights = list(0),
              .gradient = list(1) + (list(0) * body.attributes().Float("norm_coefficient", 0))};
    for (int state = 0; state < kStates; ++state) step.states.push_back(list(2 + state));
    const Terms results = kUpdate(step);
    for (int which = 0; which <= kStates; ++which) outputs[(which * tensors) + i] = results[which];
  }
  return body.Return(outputs);
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"ai.onnx.preview.training.Adagrad", 5, Optimizer<Adagrad, 1>},
    {"ai.onnx.preview.training.Adam", 6, Optimizer<Adam, 2>},
    {"ai.onnx.preview.training.Momentum", 5, Optimizer<Momentum, 1>},
});

}  // namespace

Definitions OptimizerDefinitions() { return kDefinitions; }

}  // namespace foldc
