// The operators that draw random numbers, in terms of RandomUniformLike.
#include "compiler/ops/random.h"

#include <array>
#include <numbers>

#include "compiler/ops/definitions/body.h"
#include "compiler/ops/quantization.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

DType WorkingType(DType type) { return type == DType::kFloat64 ? type : DType::kFloat32; }

// In [0, 1), in the shape of `like`.
Term Draw(Term like, DType type, float seed) {
  return like.Apply("RandomUniformLike", {},
                    {{"dtype", static_cast<int64_t>(WorkingType(type))}, {"seed", seed}});
}

// Something of the shape to draw: the input, or else the attribute's.
Term Pattern(const Body& body) {
  if (body.has(0)) return body.in(0);
  return body.Constant(MakeScalar(DType::kUint8, 0))
      .Expand(DimsOf(body.attributes().IntList("shape")));
}

absl::StatusOr<DType> DrawnType(const Body& body) {
  return ReadTypeAttribute(body, "dtype", body.has(0) ? body.dtype(0) : DType::kFloat32);
}

absl::Status RandomUniform(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const DType type, DrawnType(body));
  Attributes attributes = body.attributes();
  attributes.Erase("shape");
  attributes.Set("dtype", static_cast<int64_t>(type));
  attributes.Set("seed", SeedOf(body.node()));
  return body.Return({Pattern(body).Apply("RandomUniformLike", {}, attributes)});
}

// By the method of Box and Muller.
absl::Status RandomNormal(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const DType type, DrawnType(body));
  const Term like = Pattern(body);
  const float seed = SeedOf(body.node());
  const Term radius = ((1 - Draw(like, type, seed)).Apply("Log") * -2).Apply("Sqrt");
  const Term angle = Draw(like, type, -0.5F - seed) * (2 * std::numbers::pi);
  const Term normal = radius * angle.Apply("Cos");
  const Attributes& attributes = body.attributes();
  return body.Return(
      {((normal * attributes.Float("scale", 1)) + attributes.Float("mean", 0)).As(type)});
}

absl::Status Bernoulli(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const DType type, DrawnType(body));
  const Term drawn = Draw(body.in(0), body.dtype(0), SeedOf(body.node()));
  return body.Return({Less(drawn, body.in(0).As(WorkingType(body.dtype(0)))).As(type)});
}

// The class is the number of running sums that a share of the total has passed.
absl::Status Multinomial(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const DType type, ReadTypeAttribute(body, "dtype", DType::kInt32));
  const Dims shape = body.shape_of(0);
  const int64_t samples = body.attributes().Int("sample_size", 1);
  if (shape.size() != 2 || samples < 0)
    return Invalid("it needs a matrix, and a number of samples");
  const Term logits = body.in(0).As(WorkingType(body.dtype(0))).Unsqueeze(1);
  const Term sums = (logits - logits.Reduce("ReduceMax", {2}, true))
                        .Apply("Exp")
                        .Apply("CumSum", {body.Scalar(2)});
  const Term like = logits.Number(0).Expand({shape[0], samples, 1});
  const Term share =
      Draw(like, body.dtype(0), SeedOf(body.node())) * sums.Reduce("ReduceMax", {2}, true);
  const Term passed = sums.Apply("LessOrEqual", {share}).As(DType::kInt32);
  return body.Return({passed.Reduce("ReduceSum", {2}, false).As(type)});
}

absl::Status TrainingDropout(Body& body) {
  const DType type = WorkingType(body.dtype(0));
  const Term none = body.Constant(MakeScalar(type, 0));
  const Term stated = body.has(1) ? body.in(1).As(type).Reshape({}) : none.Number(0.5);
  const Term ratio = body.in(2).Reshape({}).Where(stated, none);
  const Term kept = ratio.Apply("LessOrEqual", {Draw(body.in(0), type, SeedOf(body.node()))});
  const Term scaled = body.in(0).As(type) / (1 - ratio);
  return body.Return({kept.Where(scaled, none).Like(body.in(0)), kept});
}

absl::Status Dropout(Body& body) {
  const auto is_zero = [&](int index) { return body.KnownNumber(index).value_or(1) == 0; };
  if (body.has(2) && !is_zero(2) && !is_zero(1)) return TrainingDropout(body);
  if (!body.wants(1) || !body.node().output(1)->is_used()) return body.Return({body.in(0)});
  if (body.opset() < 12) return Declined("before opset 12, ONNX does not say what its mask holds");
  return body.Return(
      {body.in(0), body.Constant(MakeScalar(DType::kBool, 1)).Expand(body.shape_of(0))});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"Bernoulli", 1, Bernoulli},
    {"Dropout", 1, Dropout},
    {"Multinomial", 1, Multinomial},
    {"RandomNormal", 0, RandomNormal},
    {"RandomNormalLike", 1, RandomNormal},
    {"RandomUniform", 0, RandomUniform},
});

}  // namespace

Definitions RandomDefinitions() { return kDefinitions; }

}  // namespace foldc
