#include "driver/optimize/check.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/base/status.h"
#include "compiler/tensor/elements.h"
#include "driver/common/compare.h"
#include "driver/common/model_request.h"
#include "driver/common/random_input.h"
#include "driver/common/tensor_file.h"
#include "driver/common/usage.h"
#include "folding_kernels/evaluator.h"
#include "passes/sizes/made_up_sizes.h"

namespace foldc {
namespace {

struct GivenInput {
  std::optional<Shape> shape;
  Datum value;
};

absl::StatusOr<std::vector<GivenInput>> ReadGivenInputs(const Graph& graph,
                                                        const CheckRequest& request) {
  std::vector<GivenInput> given(graph.inputs().size());
  for (const std::string& argument : request.inputs) {
    FOLDC_ASSIGN_OR_RETURN(const InputArgument split, SplitInputArgument(graph, argument));
    const bool is_file = split.text.ends_with(".npy") || split.text.ends_with(".pb");
    if (is_file ? !given[split.input].value.is_nothing() : given[split.input].shape.has_value()) {
      return WithRemedy(BadUsage("the check is given input ",
                                 Quoted(graph.input_ports()[split.input].name), " twice"),
                        "give it once");
    }
    if (is_file) {
      FOLDC_ASSIGN_OR_RETURN(given[split.input].value,
                             ReadInputFile(graph.input_ports()[split.input], split.text));
    } else {
      FOLDC_ASSIGN_OR_RETURN(const InputShape parsed, ParseInputShape(graph, argument));
      given[split.input].shape = parsed.shape;
    }
  }
  return given;
}

absl::StatusOr<Tensor> Filled(const Value& input, const Shape& shape, std::string_view fill,
                              uint64_t seed) {
  if (fill == "random" || !IsNumeric(input.dtype()) || !CheckedCount(shape))
    return RandomInput(input, shape, seed);
  std::vector<double> values(Count(shape), fill == "ones" ? 1 : 0);
  if (fill == "arange") std::iota(values.begin(), values.end(), 0);
  return TensorOfDoubles(input.dtype(), shape, values);
}

absl::StatusOr<std::vector<Datum>> MakeInputs(const Graph& graph,
                                              absl::Span<const GivenInput> given,
                                              std::string_view fill, uint64_t round) {
  std::vector<std::optional<Shape>> known;
  known.reserve(given.size());
  for (const GivenInput& input : given) {
    known.push_back(input.value.is_tensor() ? input.value.tensor().shape() : input.shape);
  }
  const std::vector<Shape> shapes =
      MakeUpShapes(graph, known, kTrialSizes[round % kTrialSizes.size()]);
  std::vector<Datum> inputs;
  for (size_t i = 0; i < given.size(); ++i) {
    const Port& port = graph.input_ports()[i];
    inputs.push_back(given[i].value);
    if (!given[i].value.is_nothing() || port.default_value) continue;
    if (port.declared.kind == Type::Kind::kOptional) continue;
    const absl::StatusOr<Tensor> value =
        Filled(*graph.inputs()[i], shapes[i], fill, (round * given.size()) + i);
    if (!value.ok()) return WithRemedy(value.status(), "give it with --check-input NAME:FILE.pb");
    inputs.back() = *value;
  }
  return inputs;
}

bool IsWithin(const Datum& got, const Datum& wanted, double bound) {
  if (bound <= 0 || !got.is_tensor() || !wanted.is_tensor() || !IsFloat(wanted.tensor().dtype()) ||
      got.tensor().dtype() != wanted.tensor().dtype() ||
      got.tensor().shape() != wanted.tensor().shape()) {
    return false;
  }
  return std::ranges::equal(ToDoubles(got.tensor()), ToDoubles(wanted.tensor()),
                            [&](double a, double b) { return std::abs(a - b) <= bound; });
}

absl::Status Differs(std::string_view how) {
  return WithRemedy(Invalid("the check failed, so nothing was written: ", how),
                    "find the pass at fault with --skip-pass, and please report it");
}

}  // namespace

absl::StatusOr<double> CheckSameResults(const Model& original, const Model& optimized,
                                        const CheckRequest& request, Observer& observer) {
  const Graph& graph = *original.graph;
  FOLDC_ASSIGN_OR_RETURN(const std::vector<GivenInput> given, ReadGivenInputs(graph, request));
  const double tolerance = request.tolerance > 0 ? request.tolerance : ToleranceOf(graph);
  double worst = 0;
  int64_t done = 0;
  absl::Status obstacle;
  for (size_t round = 0; done < request.rounds && round < (done + 1) * kTrialSizes.size();
       ++round) {
    observer.Progress("checking", done, request.rounds);
    FOLDC_ASSIGN_OR_RETURN(const std::vector<Datum> inputs,
                           MakeInputs(graph, given, request.fill, round));
    const absl::StatusOr<std::vector<Datum>> wanted =
        EvaluateGraph(graph, inputs, {.limits = {.open_loop_work = kCheckedLoopWork}});
    obstacle.Update(wanted.status());
    if (ExceedsLoopLimit(wanted.status())) break;
    if (!wanted.ok()) continue;
    const absl::StatusOr<std::vector<Datum>> got = EvaluateGraph(
        *optimized.graph, inputs, {.limits = {.open_loop_work = 4 * kCheckedLoopWork}});
    if (!got.ok()) return Differs(FormatError(got.status()));
    for (size_t i = 0; i < wanted->size(); ++i) {
      const Comparison comparison = Compare((*got)[i], (*wanted)[i], tolerance);
      if (!comparison.matches && !IsWithin((*got)[i], (*wanted)[i], request.absolute_tolerance)) {
        return Differs(absl::StrCat("output ", Quoted(graph.output_ports()[i].name),
                                    " differs: ", comparison.text));
      }
      worst = std::max(worst, comparison.relative_error);
    }
    ++done;
  }
  if (done > 0) return worst;
  if (ExceedsLoopLimit(obstacle)) {
    obstacle = WithRemedy(
        obstacle, "give inputs on which it ends sooner with --check-input, or leave out --check");
  }
  return WithRemedy(
      WithSubject(obstacle, "cannot check, so nothing was written"),
      IsDeclined(obstacle) ? "leave out --check" : "give inputs that it takes with --check-input");
}

}  // namespace foldc
