// ONNX Runtime's Attention, QAttention and MultiHeadAttention.
#include <array>
#include <cmath>

#include "compiler/ops/definitions/contrib.h"
#include "compiler/ops/definitions/heads.h"

namespace foldc {
namespace {

struct Attention {
  Heads queries;
  Heads keys;  // With the past in front.
  Heads values;
  Dim past = 0;
  int mask = 0;  // The input that says which keys count.
  Term bias;
};

Heads After(Term past, const Dim& length, Heads heads) {
  heads.term = Concat({past, heads.term}, 2);
  heads.tokens = length + heads.tokens;
  return heads;
}

// Whether each key counts: [batch, 1, tokens or 1, keys].
absl::StatusOr<Term> KeysThatCount(const Body& body, const Attention& attention) {
  const Term mask = body.in(attention.mask);
  const Dim& batch = attention.queries.batch;
  const int rank = body.rank(attention.mask);
  if (rank == 2 || rank == 3) {
    const Term counts = Less(mask.Number(0), mask).Unsqueeze(1);
    return rank == 2 ? counts.Unsqueeze(1) : counts;
  }
  // The end of each sequence; after those may come the start of each.
  const Dim entries = body.dim(attention.mask, 0);
  const bool has_starts = entries == batch * 2;
  if (rank != 1 || (!has_starts && !MayEqual(entries, batch))) {
    return Declined("foldc does not support a mask of shape ",
                    ShapeText(body.shape_of(attention.mask)));
  }
  const Term key = body.Iota({attention.keys.tokens});
  const auto limits = [&](const Dim& first) {
    return mask.Slice(0, first, batch).As(DType::kInt64).Reshape({batch, 1, 1, 1});
  };
  const Term before_end = Less(key, limits(0));
  return has_starts ? before_end.Apply("And", {limits(batch).Apply("LessOrEqual", {key})})
                    : before_end;
}

absl::StatusOr<Term> Attend(const Body& body, const Attention& attention) {
  const Heads& queries = attention.queries;
  Term scores = queries.term.Apply("MatMul", {attention.keys.term.Transpose({0, 1, 3, 2})}) *
                    ScoreScale(body, queries.size) +
                attention.bias;
  if (body.has(attention.mask)) {
    FOLDC_ASSIGN_OR_RETURN(const Term counts, KeysThatCount(body, attention));
    const Term penalty = scores.Number(body.attributes().Float("mask_filter_value", -10000));
    scores = scores + counts.Where(scores.Number(0), penalty);
  }
  if (body.attributes().Int("unidirectional", 0) != 0) {
    const Term position = body.Iota({queries.tokens, 1}) + body.Scalar(attention.past);
    scores =
        Less(position, body.Iota({attention.keys.tokens})).Where(scores.Number(-INFINITY), scores);
  }
  Heads result = queries;
  result.size = attention.values.size;
  result.term = scores.Apply("Softmax").Apply("MatMul", {attention.values.term});
  return result.Merged();
}

// `projected` is the queries, keys and values side by side. The past is both in one tensor.
absl::Status AttendProjected(Body& body, Term projected, Attention attention, int past) {
  FOLDC_ASSIGN_OR_RETURN(const int64_t count, CountAttribute(body, "num_heads"));
  if (body.rank(0) != 3 || body.rank(1) != 2)
    return Invalid("its input or weights have a wrong rank");
  Ints widths = body.attributes().IntList("qkv_hidden_sizes");
  if (widths.empty()) {
    FOLDC_ASSIGN_OR_RETURN(const int64_t width, HeadSize(body.dim(1, 1), 3));
    widths.assign(3, width);
  }
  if (widths.size() != 3) return Invalid("its qkv_hidden_sizes are not three");
  Dim first = 0;
  const std::array parts = {&attention.queries, &attention.keys, &attention.values};
  for (size_t i = 0; i < parts.size(); ++i) {
    FOLDC_ASSIGN_OR_RETURN(const int64_t size, HeadSize(widths[i], count));
    if (widths[i] > INT32_MAX) return Invalid("its qkv_hidden_sizes are too large");
    *parts[i] = Heads::Of(projected.Slice(2, first, widths[i]), body.dim(0, 0), body.dim(0, 1),
                          count, size);
    first = first + widths[i];
  }
  if (body.has(past)) {
    if (body.rank(past) != 5) return Invalid("its past does not have rank 5");
    attention.past = body.dim(past, 3);
    attention.keys = After(body.in(past).At(0, 0), attention.past, attention.keys);
    attention.values = After(body.in(past).At(0, 1), attention.past, attention.values);
  }
  FOLDC_ASSIGN_OR_RETURN(const Term y, Attend(body, attention));
  if (!body.wants(1)) return body.Return({y});
  return body.Return(
      {y, Concat({attention.keys.term.Unsqueeze(0), attention.values.term.Unsqueeze(0)}, 0)});
}

absl::Status ProjectingAttention(Body& body) {
  FOLDC_RETURN_IF_ERROR(Lacks(body, 6, "past_sequence_length"));
  FOLDC_RETURN_IF_ERROR(
      KnowsOnly(body,
                "do_rotary=0 mask_filter_value num_heads past_present_share_buffer=0 "
                "qkv_hidden_sizes rotary_embedding_dim scale unidirectional",
                6, 2));
  return AttendProjected(body, body.in(0).Apply("MatMul", {body.in(1)}) + body.in(2),
                         {.mask = 3, .bias = body.in(5)}, 4);
}

absl::Status QuantizedAttention(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(
      body,
      "do_rotary=0 mask_filter_value num_heads past_present_share_buffer=0 scale unidirectional", 9,
      2));
  const Term projected =
      ScaledProduct({body.in(0), body.in(3), body.in(6)}, {body.in(1), body.in(4), body.in(7)});
  return AttendProjected(body, projected + body.in(2), {.mask = 5}, 8);
}

enum Input : uint8_t { kQuery, kKey, kValue, kBias, kMask, kScoreBias, kPastKeys, kPastValues };

// One of rank 4 is a cache of cross-attention: in heads, and with its bias added.
absl::StatusOr<Heads> HeadsOf(const Body& body, int input, int64_t count, Dim& first_bias) {
  const Dims shape = body.shape_of(input);
  if (shape.size() != 3 && (shape.size() != 4 || input == kQuery)) {
    return Declined("foldc does not support queries, keys and values that are packed together");
  }
  FOLDC_ASSIGN_OR_RETURN(const int64_t size, HeadSize(shape.back(), shape.size() == 3 ? count : 1));
  if (shape.size() == 4) return Heads{body.in(input), shape[0], count, shape[2], size};
  Term x = body.in(input);
  if (body.has(kBias)) x = x + body.in(kBias).Slice(0, first_bias, shape[2]);
  first_bias = first_bias + shape[2];
  return Heads::Of(x, shape[0], shape[1], count, size);
}

absl::Status MultiHeadAttention(Body& body) {
  FOLDC_RETURN_IF_ERROR(Lacks(body, 8, "past_sequence_length"));
  FOLDC_RETURN_IF_ERROR(Lacks(body, 9, "cache_indirection"));
  FOLDC_RETURN_IF_ERROR(KnowsOnly(body, "mask_filter_value num_heads scale unidirectional", 8, 3));
  FOLDC_ASSIGN_OR_RETURN(const int64_t count, CountAttribute(body, "num_heads"));
  Attention attention{.mask = kMask, .bias = body.in(kScoreBias)};
  Dim first_bias = 0;
  FOLDC_ASSIGN_OR_RETURN(attention.queries, HeadsOf(body, kQuery, count, first_bias));
  FOLDC_ASSIGN_OR_RETURN(attention.keys, HeadsOf(body, kKey, count, first_bias));
  FOLDC_ASSIGN_OR_RETURN(attention.values, HeadsOf(body, kValue, count, first_bias));
  if (body.has(kPastKeys) || body.has(kPastValues)) {
    if (body.rank(kPastKeys) != 4 || body.rank(kPastValues) != 4) {
      return Invalid("its past keys and values are not two tensors of rank 4");
    }
    attention.past = body.dim(kPastKeys, 2);
    attention.keys = After(body.in(kPastKeys), attention.past, attention.keys);
    attention.values = After(body.in(kPastValues), attention.past, attention.values);
  }
  FOLDC_ASSIGN_OR_RETURN(const Term y, Attend(body, attention));
  return body.Return({y, attention.keys.term, attention.values.term});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"com.microsoft.Attention", 2, ProjectingAttention},
    {"com.microsoft.MultiHeadAttention", 1, MultiHeadAttention},
    {"com.microsoft.QAttention", 5, QuantizedAttention},
});

}  // namespace

Definitions AttentionDefinitions() { return kDefinitions; }

}  // namespace foldc
