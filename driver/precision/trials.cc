#include "driver/precision/trials.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "compiler/ir/clone.h"
#include "driver/common/compare.h"
#include "folding_kernels/evaluator.h"
#include "passes/precision/convert.h"
#include "passes/precision/magnitudes.h"
#include "passes/precision/roles.h"

namespace foldc {
namespace {

// Other inputs will go somewhat further than the samples.
constexpr double kHeadroom = 2;

void KeepIfLarge(const Value* value, const Datum& datum, const PrecisionPlan& plan,
                 Fp32Nodes& nodes) {
  if (!precision::IsFloat32(value) || !datum.is_tensor()) return;
  const double largest = precision::MagnitudesOf(datum.tensor()).largest;
  if (largest * kHeadroom <= precision::kLargestHalf) return;
  const std::string why = absl::StrFormat("values of up to %.0e in the samples", largest);
  const auto keep = [&](const Node* node) {
    if (node != nullptr && !node->origins.empty())
      nodes.measured.try_emplace(node->origins[0], why);
  };
  if (plan.MayBeHalf(*value)) keep(value->producer());
  for (const Use& use : value->uses()) {
    if (!plan.ReadsFloats(*use.node)) keep(use.node);
  }
}

}  // namespace

absl::Status RunInFloats(Sample& sample, Fp32Nodes& nodes) {
  const Graph& graph = *sample.model.graph;
  const Fp32Nodes before = nodes;
  const PrecisionPlan plan = PlanPrecision(graph, before);
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    KeepIfLarge(graph.inputs()[i], sample.inputs[i], plan, nodes);
  }
  EvaluationOptions options;
  options.observer = [&](const Node& node, absl::Span<const Datum> results) {
    for (int i = 0; i < node.num_outputs(); ++i)
      KeepIfLarge(node.output(i), results[i], plan, nodes);
    return absl::OkStatus();
  };
  FOLDC_ASSIGN_OR_RETURN(sample.expected, EvaluateGraph(graph, sample.inputs, options));
  return absl::OkStatus();
}

absl::StatusOr<double> ErrorWith(absl::Span<const Sample> samples, const Fp32Nodes& nodes) {
  double error = 0;
  for (const Sample& sample : samples) {
    Model rounded = CloneModel(sample.model);
    FOLDC_RETURN_IF_ERROR(
        ConvertToHalves(rounded, PlanPrecision(*rounded.graph, nodes), {.rounds_all = true}));
    const absl::StatusOr<std::vector<Datum>> outputs = EvaluateGraph(*rounded.graph, sample.inputs);
    // Rounding can make a valid model fail, as by an index that it moves out of range.
    if (!outputs.ok() && !IsDeclined(outputs.status())) return INFINITY;
    FOLDC_RETURN_IF_ERROR(outputs.status());
    for (size_t i = 0; i < outputs->size(); ++i) {
      const Comparison comparison = Compare((*outputs)[i], sample.expected[i], 0);
      if (!comparison.matches) error = std::max(error, comparison.relative_error);
    }
  }
  return error;
}

}  // namespace foldc
