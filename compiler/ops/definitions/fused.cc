// What ONNX Runtime's optimiser makes of products, activations and layer norms.
#include <algorithm>
#include <array>

#include "compiler/ops/definitions/contrib.h"

namespace foldc {
namespace {

absl::Status Gelu(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(body, "", 2));
  const std::string form = body.node().op().type == "FastGelu" ? "tanh" : "none";
  return body.Return({(body.in(0) + body.in(1)).Apply("Gelu", {}, {{"approximate", form}})});
}

absl::Status QuickGelu(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(body, "alpha", 1));
  const Term x = body.in(0);
  return body.Return({x * (x * body.attributes().Float("alpha", 1.702F)).Apply("Sigmoid")});
}

// `parameters` are the activation's attributes, or Clip's limits.
absl::StatusOr<Term> Activated(const Body& body, Term x, const Attributes& parameters) {
  constexpr auto kActivations = std::to_array<std::string_view>(
      {"Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "ParametricSoftplus", "Relu", "ScaledTanh",
       "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"});
  const std::string_view name = body.attributes().String("activation", "");
  if (name.empty()) return x;
  if (name == "Clip" && parameters.Has("beta")) {
    return x.Clamp(parameters.Float("alpha", 0), parameters.Float("beta", 0));
  }
  if (std::ranges::count(kActivations, name) == 0) {
    return Declined("foldc does not support its activation ", Quoted(name));
  }
  return x.Apply(name, {}, parameters);
}

Attributes WithoutActivation(const Body& body) {
  Attributes attributes;
  for (const Attribute& attribute : body.attributes().list()) {
    if (!attribute.name.starts_with("activation"))
      attributes.Set(attribute.name, attribute.content);
  }
  return attributes;
}

absl::Status FusedConv(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(
      body, "activation activation_params auto_pad dilations group kernel_shape pads strides", 4));
  Attributes parameters;
  if (const auto* list = body.attributes().Find<std::vector<float>>("activation_params")) {
    if (!list->empty()) parameters.Set("alpha", (*list)[0]);
    if (list->size() > 1) parameters.Set("beta", (*list)[1]);
  }
  const Term sum =
      body.in(0).Apply("Conv", {body.in(1), body.in(2)}, WithoutActivation(body)) + body.in(3);
  FOLDC_ASSIGN_OR_RETURN(const Term y, Activated(body, sum, parameters));
  return body.Return({y});
}

absl::Status FusedGemm(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(
      body, "activation activation_alpha activation_beta activation_gamma alpha beta transA transB",
      3));
  Attributes parameters;
  for (const std::string_view name : {"alpha", "beta", "gamma"}) {
    const auto* value = body.attributes().Find<float>(absl::StrCat("activation_", name));
    if (value != nullptr) parameters.Set(name, *value);
  }
  const Term sum = body.in(0).Apply("Gemm", {body.in(1), body.in(2)}, WithoutActivation(body));
  FOLDC_ASSIGN_OR_RETURN(const Term y, Activated(body, sum, parameters));
  return body.Return({y});
}

absl::Status FusedMatMul(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(body, "alpha transA transB transBatchA transBatchB", 2));
  const auto operand = [&](int index, std::string_view letter) {
    Ints order = AllAxes(body.rank(index));
    if (order.size() < 2) return body.in(index);
    // The first axis is the rows', and the batch follows it.
    if (body.attributes().Int(absl::StrCat("transBatch", letter), 0) != 0) {
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    }
    if (body.attributes().Int(absl::StrCat("trans", letter), 0) != 0) {
      std::reverse(order.end() - 2, order.end());
    }
    return body.in(index).Transpose(order);
  };
  return body.Return(
      {operand(0, "A").Apply("MatMul", {operand(1, "B")}) * body.attributes().Float("alpha", 1)});
}

absl::Status SimplifiedLayerNorm(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(body, "axis epsilon stash_type", 2));
  return body.Return({body.in(0).Apply("RMSNormalization", {body.in(1)}, body.attributes())});
}

Attributes EpsilonOf(const Body& body) {
  return {{"epsilon", body.attributes().Float("epsilon", 1e-12F)}};
}

absl::Status SkipLayerNorm(Body& body) {
  const bool is_simplified = body.node().op().type == "SkipSimplifiedLayerNormalization";
  const int bias = is_simplified ? 3 : 4;
  FOLDC_RETURN_IF_ERROR(KnowsOnly(body, "epsilon", bias + 1, 4));
  for (const int statistic : {1, 2}) {
    if (!body.wants(statistic) || !body.node().output(statistic)->is_used()) continue;
    return Declined("foldc does not support its outputs \"mean\" and \"inv_std_var\"");
  }
  const Term sum = body.in(0) + body.in(bias) + body.in(1);
  const Term y = is_simplified
                     ? sum.Apply("RMSNormalization", {body.in(2)}, EpsilonOf(body))
                     : sum.Apply("LayerNormalization", {body.in(2), body.in(3)}, EpsilonOf(body));
  return body.Return({y, {}, {}, sum});
}

// In the quantised form, the five tables' scales and then their zero points follow the mask.
absl::Status EmbedLayerNorm(Body& body) {
  enum Input : uint8_t { kIds, kSegmentIds, kWords, kPlaces, kSegments, kGamma, kBeta, kMask, kAt };
  constexpr int kTables = kMask - kWords;
  const bool is_quantized = body.node().op().type.starts_with("Q");
  FOLDC_RETURN_IF_ERROR(
      KnowsOnly(body, "epsilon mask_index_type", kAt + (is_quantized ? 2 * kTables : 1), 3));
  const auto real = [&](Term x, int table) {
    const int scale = kAt + table - kWords;
    return is_quantized && x
               ? x.Apply("DequantizeLinear", {body.in(scale), body.in(scale + kTables)})
               : x;
  };
  const auto rows = [&](int table, Term at) {
    return real(body.in(table).Apply("Gather", {at}), table);
  };
  for (const int needed : {kWords, kPlaces, kGamma}) {
    FOLDC_RETURN_IF_ERROR(body.KnownRank(needed).status());
  }
  if (body.rank(kIds) != 2) return Invalid("its ids are not a matrix");
  const Term positions =
      body.has(kAt) && !is_quantized ? body.in(kAt) : body.Iota({body.dim(kIds, 1)});
  Term sum = rows(kWords, body.in(kIds)) + rows(kPlaces, positions);
  if (body.has(kSegmentIds) && body.has(kSegments)) {
    sum = sum + rows(kSegments, body.in(kSegmentIds));
  }
  const Term mask = body.in(kMask);
  const Term lengths =
      mask ? Equal(mask, mask.Number(1)).As(DType::kInt32).Reduce("ReduceSum", {1}, false)
           : body.Constant(Tensor::Scalar(int32_t{0})).Expand({body.dim(kIds, 0)});
  return body.Return(
      {sum.Apply("LayerNormalization", {real(body.in(kGamma), kGamma), real(body.in(kBeta), kBeta)},
                 EpsilonOf(body)),
       lengths, sum});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"SimplifiedLayerNormalization", 2, SimplifiedLayerNorm},
    {"com.microsoft.BiasGelu", 2, Gelu},
    {"com.microsoft.EmbedLayerNormalization", 1, EmbedLayerNorm},
    {"com.microsoft.FastGelu", 1, Gelu},
    {"com.microsoft.FusedConv", 2, FusedConv},
    {"com.microsoft.FusedGemm", 2, FusedGemm},
    {"com.microsoft.FusedMatMul", 2, FusedMatMul},
    {"com.microsoft.Gelu", 1, Gelu},
    {"com.microsoft.QEmbedLayerNormalization", 1, EmbedLayerNorm},
    {"com.microsoft.QuickGelu", 1, QuickGelu},
    {"com.microsoft.SkipLayerNormalization", 3, SkipLayerNorm},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 3, SkipLayerNorm},
    {"com.microsoft.TransposeMatMul", 2, FusedMatMul},
});

}  // namespace

Definitions FusedDefinitions() { return kDefinitions; }

}  // namespace foldc
