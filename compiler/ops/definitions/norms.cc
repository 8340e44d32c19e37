// Operators that sum powers. They compute in float at least, since squares overflow a half.
#include <array>

#include "compiler/ops/definitions/body.h"
#include "compiler/ops/math.h"

namespace foldc {
namespace {

Term Widened(const Body& body) {
  return body.dtype(0) == DType::kFloat64 ? body.in(0) : body.in(0).As(DType::kFloat32);
}

Term Power(Term x, double exponent) { return x.Apply("Pow", {x.Number(exponent)}); }

absl::Status Lrn(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const LrnView view, ReadLrn(body));
  const Dims shape = body.shape_of(0);
  if (shape.size() < 2) return Invalid("its input has no channels");
  const Term x = Widened(body);
  const Term mean = (x * x)
                        .Reshape({shape[0], 1, shape[1], Count(DimSpan(shape).subspan(2))})
                        .Apply("AveragePool", {},
                               {{"kernel_shape", Ints{view.size, 1}},
                                {"pads", Ints{view.before, 0, view.after, 0}},
                                {"count_include_pad", int64_t{1}}})
                        .Reshape(shape);
  return body.Return({(x * Power((mean * view.alpha) + view.bias, -view.beta)).Like(body.in(0))});
}

absl::Status LpNormalization(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const int axis, body.Axis(-1));
  const int64_t p = body.attributes().Int("p", 2);
  if (p != 1 && p != 2) return Invalid("its p is ", p, ", not 1 or 2");
  const Term x = Widened(body);
  const Term norm = x.Reduce(p == 1 ? "ReduceL1" : "ReduceL2", {axis}, true);
  const Term zero = x.Number(0);
  return body.Return({Equal(norm, zero).Where(zero, x / norm).Like(body.in(0))});
}

absl::Status GlobalLpPool(Body& body) {
  if (body.rank(0) < 2) return Invalid("its input has no channels");
  const auto p = static_cast<double>(body.attributes().Int("p", 2));
  const Ints axes = AllAxes(body.rank(0));
  const Term sum =
      Power(Widened(body).Apply("Abs"), p).Reduce("ReduceSum", IntSpan(axes).subspan(2), true);
  return body.Return({Power(sum, 1 / p).Like(body.in(0))});
}

absl::Status TrainingBatchNorm(Body& body) {
  const BatchNormView view = ReadBatchNorm(body);
  if (!view.training || body.opset() < 14 || body.rank(0) < 2) {
    return Declined("foldc does not know this form of batch normalisation");
  }
  const Term x = Widened(body);
  Ints others = AllAxes(body.rank(0));
  others.erase(others.begin() + 1);
  const Term mean = x.Reduce("ReduceMean", others, true);
  const Term centred = x - mean;
  const Term variance = (centred * centred).Reduce("ReduceMean", others, true);
  const Dims channels = ShapeAlong(body.rank(0), 1, body.dim(0, 1));
  const auto parameter = [&](int index) { return body.in(index).Like(x).Reshape(channels); };
  const auto running = [&](int index, Term current) {
    return ((parameter(index) * view.momentum) + (current * (1 - view.momentum)))
        .Reshape({channels[1]})
        .Like(body.in(index));
  };
  const Term y = (centred / (variance + view.epsilon).Apply("Sqrt") * parameter(1)) + parameter(2);
  return body.Return({y.Like(body.in(0)), running(3, mean), running(4, variance)});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"BatchNormalization", 5, TrainingBatchNorm},
    {"GlobalLpPool", 1, GlobalLpPool},
    {"LRN", 1, Lrn},
    {"LpNormalization", 1, LpNormalization},
});

}  // namespace

Definitions NormDefinitions() { return kDefinitions; }

}  // namespace foldc
