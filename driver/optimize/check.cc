#include "driver/optimize/check.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "compiler/base/status.h"
#include "compiler/infer/infer.h"
#include "compiler/tensor/elements.h"
#include "driver/common/compare.h"
#include "driver/common/model_request.h"
#include "driver/common/random_input.h"
#include "driver/common/tensor_file.h"
#include "driver/common/usage.h"
#include "folding_kernels/evaluator.h"

namespace foldc {
namespace {

// Sizes for a dynamic first dimension and for the others, tried in turn until the model takes them.
struct Sizes {
  int64_t first;
  int64_t other;
};
constexpr auto kSizes =
    std::to_array<Sizes>({{2, 32}, {1, 64}, {3, 5}, {1, 512}, {2, 512}, {1, 1}});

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

using Bindings = std::map<std::string, int64_t, std::less<>>;

// Fills the sizes of `shape` that are -1, and notes those of named dimensions.
Shape Completed(Shape shape, const Type& type, const Sizes& sizes, Bindings& bindings) {
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const Dim declared = type.dim(axis);
    const int64_t fallback = axis == 0 && shape.size() > 1 ? sizes.first : sizes.other;
    int64_t size = std::max(shape[axis], declared.number());
    if (size < 0) size = fallback;
    if (NamesOneSize(declared)) size = bindings.emplace(declared.name(), size).first->second;
    if (shape[axis] < 0) shape[axis] = size;
  }
  return shape;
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
  const Sizes& sizes = kSizes[round % kSizes.size()];
  Bindings bindings;
  for (size_t i = 0; i < given.size(); ++i) {
    const Shape shape = given[i].value.is_tensor() ? given[i].value.tensor().shape()
                                                   : given[i].shape.value_or(Shape());
    Completed(shape, graph.input_ports()[i].declared, sizes, bindings);
  }
  std::vector<Datum> inputs;
  for (size_t i = 0; i < given.size(); ++i) {
    const Port& port = graph.input_ports()[i];
    inputs.push_back(given[i].value);
    if (!given[i].value.is_nothing() || port.default_value) continue;
    const Shape open(std::max(port.declared.rank(), 0), -1);
    const Shape shape = Completed(given[i].shape.value_or(open), port.declared, sizes, bindings);
    FOLDC_ASSIGN_OR_RETURN(inputs.back(),
                           Filled(*graph.inputs()[i], shape, fill, (round * given.size()) + i));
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
  for (size_t round = 0; done < request.rounds && round < (done + 1) * kSizes.size(); ++round) {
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
