#include "driver/common/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

constexpr double kNegligibleError = 1e-6;

Comparison Mismatch(std::string text) {
  return {.relative_error = std::numeric_limits<double>::infinity(), .text = std::move(text)};
}

bool IsQuantising(std::string_view op) {
  return absl::StrContainsIgnoreCase(op, "quantize") || op.starts_with("QLinear") || op == "QGemm";
}

Comparison CompareNumbers(const Tensor& got, const Tensor& reference, double tolerance) {
  const std::vector<double> values = ToDoubles(got);
  const std::vector<double> expected = ToDoubles(reference);
  double squared_error = 0;
  double squared_norm = 0;
  double largest_error = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i]) && std::isfinite(expected[i])) {
      const double error = std::abs(values[i] - expected[i]);
      squared_error += error * error;
      squared_norm += expected[i] * expected[i];
      largest_error = std::max(largest_error, error);
    } else if (values[i] != expected[i] && !(std::isnan(values[i]) && std::isnan(expected[i]))) {
      return Mismatch(absl::StrFormat("element %d is %g, not %g", i, values[i], expected[i]));
    }
  }
  const double relative = squared_error == 0 ? 0 : std::sqrt(squared_error / squared_norm);
  return {.matches = relative <= tolerance || largest_error <= kNegligibleError,
          .relative_error = relative,
          .text = absl::StrFormat("relative error %.2g, at most %.2g in an element", relative,
                                  largest_error)};
}

Comparison CompareTensors(const Tensor& got, const Tensor& reference, double tolerance) {
  const DType type = reference.dtype();
  if (got.dtype() != type || got.shape() != reference.shape()) {
    return Mismatch(absl::StrCat("it is ", got.dtype(), ShapeText(got.shape()), ", not ", type,
                                 ShapeText(reference.shape())));
  }
  if (got.IsIdenticalTo(reference)) return {.matches = true, .text = "identical"};
  if (IsFloat(type) || (IsInteger(type) && BitsOf(type) <= 8 && tolerance >= kQuantisedTolerance)) {
    return CompareNumbers(got, reference, tolerance);
  }
  if (!IsNumeric(type)) return Mismatch("its elements differ");
  for (int64_t i = 0; i < got.count(); ++i) {
    if (ElementAsInt(got, i) == ElementAsInt(reference, i)) continue;
    return Mismatch(absl::StrCat("element ", i, " is ", ElementAsInt(got, i), ", not ",
                                 ElementAsInt(reference, i)));
  }
  return {.matches = true, .text = "identical"};
}

}  // namespace

double ToleranceOf(const Graph& graph) {
  double tolerance = kFloatTolerance;
  ForEachNode(graph, [&](const Node& node) {
    if (IsQuantising(node.op().type)) tolerance = kQuantisedTolerance;
    for (const Value* input : node.inputs()) {
      if (input != nullptr && IsFloat(input->dtype()) && BitsOf(input->dtype()) < 32) {
        tolerance = std::max(tolerance, kReducedPrecisionTolerance);
      }
    }
  });
  return tolerance;
}

Comparison Compare(const Datum& got, const Datum& reference, double tolerance) {
  if (got.is_tensor() != reference.is_tensor() || got.is_sequence() != reference.is_sequence()) {
    return Mismatch("it is another kind of value");
  }
  if (got.is_tensor()) return CompareTensors(got.tensor(), reference.tensor(), tolerance);
  Comparison worst{.matches = true, .text = "identical"};
  if (got.is_nothing()) return worst;
  if (got.sequence().size() != reference.sequence().size()) {
    return Mismatch(absl::StrCat("it has ", got.sequence().size(), " tensors, not ",
                                 reference.sequence().size()));
  }
  for (size_t i = 0; i < got.sequence().size(); ++i) {
    Comparison one = CompareTensors(got.sequence()[i], reference.sequence()[i], tolerance);
    if (!one.matches) return one;
    if (one.relative_error > worst.relative_error) worst = std::move(one);
  }
  return worst;
}

}  // namespace foldc
