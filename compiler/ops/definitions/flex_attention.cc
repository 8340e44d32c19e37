// Attention whose scores and probabilities pass through subgraphs.
#include <array>

#include "compiler/ir/clone.h"
#include "compiler/ops/definitions/other_domains.h"
#include "compiler/ops/quantization.h"

namespace foldc {
namespace {

absl::StatusOr<Term> Modified(const Body& body, std::string_view attribute, Term x) {
  const Graph* modifier = body.node().subgraph(attribute);
  if (modifier == nullptr) return x;
  if (modifier->inputs().size() != 1 || modifier->outputs().size() != 1) {
    return Invalid("its ", attribute, " must have one input and one output");
  }
  return Term(InlineGraph(*modifier, {x.value()}, x.value()->graph(), nullptr).outputs[0], body);
}

absl::Status FlexAttention(Body& body) {
  if (body.rank(0) != 4 || body.rank(1) != 4 || body.rank(2) != 4) {
    return Invalid("its queries, keys and values must have rank 4");
  }
  if (!body.node().CapturedValues().empty()) return Declined("its subgraphs read outer values");
  const Dims queries = body.shape_of(0);
  const int64_t heads = queries[1].number();
  const int64_t shared = body.dim(1, 1).number();
  if (heads < 0 || shared < 0)
    return Declined("the number of its heads is not known ahead of time");
  if (shared == 0 || heads % shared != 0) return Invalid(heads, " heads cannot share ", shared);
  const DType usual = body.dtype(0) == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  FOLDC_ASSIGN_OR_RETURN(const DType type, ReadTypeAttribute(body, "softmax_precision", usual));
  const auto for_each_head = [&](int input) {
    const Term x = body.in(input).As(type);
    return shared == heads ? x : x.Take(body.Iota({heads}) / body.Scalar(heads / shared), 1);
  };
  Term scores = body.in(0).As(type).Apply("MatMul", {for_each_head(1).Transpose({0, 1, 3, 2})});
  const auto* scale = body.attributes().Find<float>("scale");
  scores = scale != nullptr ? scores * *scale : scores / scores.Size(queries[3]).Apply("Sqrt");
  FOLDC_ASSIGN_OR_RETURN(scores, Modified(body, "score_mod", scores));
  FOLDC_ASSIGN_OR_RETURN(const Term weights, Modified(body, "prob_mod", scores.Apply("Softmax")));
  return body.Return({weights.Apply("MatMul", {for_each_head(2)}).Like(body.in(0))});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"ai.onnx.preview.FlexAttention", 3, FlexAttention},
});

}  // namespace

Definitions FlexAttentionDefinitions() { return kDefinitions; }

}  // namespace foldc
