// ONNX Runtime's GroupQueryAttention and RotaryEmbedding.
#include <array>
#include <cmath>

#include "compiler/ops/definitions/contrib.h"
#include "compiler/ops/definitions/heads.h"

namespace foldc {
namespace {

constexpr int kScatterOpset = 24;

// With the tables at inputs `cosines` and the next; by default as wide as they allow.
absl::StatusOr<Rotation> RotationOf(const Body& body, int cosines, int64_t width) {
  for (const int table : {cosines, cosines + 1}) {
    FOLDC_ASSIGN_OR_RETURN(const int rank, body.KnownRank(table));
    if (rank != 2) return Invalid("its tables of cosines and sines are not matrices");
  }
  const Dim angles = body.dim(cosines, 1);
  if (!angles.is_number()) return Declined("the width of its tables is not known ahead of time");
  return Rotation{.cosines = body.in(cosines),
                  .sines = body.in(cosines + 1),
                  .width = width > 0 ? width : 2 * angles.number()};
}

absl::Status RotaryEmbedding(Body& body) {
  FOLDC_RETURN_IF_ERROR(
      KnowsOnly(body, "interleaved is_packed_batching=0 num_heads rotary_embedding_dim scale", 4));
  const Attributes& attributes = body.attributes();
  if (attributes.Float("scale", 1) != 1) {
    return Declined("foldc supports its attribute \"scale\" only as 1");
  }
  FOLDC_ASSIGN_OR_RETURN(Rotation rotation,
                         RotationOf(body, 2, attributes.Int("rotary_embedding_dim", 0)));
  rotation.is_interleaved = attributes.Int("interleaved", 0) != 0;
  const Dims shape = body.shape_of(0);
  if (shape.size() != 3 && shape.size() != 4) return Invalid("its input has rank ", shape.size());
  Heads heads;
  if (shape.size() == 4) {
    FOLDC_ASSIGN_OR_RETURN(const int64_t count, HeadSize(shape[1], 1));
    FOLDC_ASSIGN_OR_RETURN(const int64_t size, HeadSize(shape[3], 1));
    heads = {body.in(0), shape[0], count, shape[2], size};
  } else {
    int64_t count = attributes.Int("num_heads", 0);
    if (count < 1) {
      FOLDC_ASSIGN_OR_RETURN(count, HeadSize(shape[2], std::max<int64_t>(rotation.width, 1)));
    }
    FOLDC_ASSIGN_OR_RETURN(const int64_t size, HeadSize(shape[2], count));
    heads = Heads::Of(body.in(0), shape[0], shape[1], count, size);
  }
  // One number is the position of the first token.
  rotation.positions =
      body.rank(1) == 2 ? body.in(1) : body.in(1).Reshape({1, 1}) + body.Iota({1, heads.tokens});
  FOLDC_ASSIGN_OR_RETURN(heads, Rotated(heads, rotation));
  return body.Return({shape.size() == 4 ? heads.term : heads.Merged()});
}

// WriteRows(past, rows, starts, total): along axis 2, the past up to each sequence's start, then
// the new rows, then zeros up to `total` or the past's length. Code generation can do it in place.
absl::Status WriteRows(Body& body) {
  if (body.rank(0) != 4 || body.rank(1) != 4) return Invalid("its cache does not have rank 4");
  FOLDC_ASSIGN_OR_RETURN(const Dim total, body.Size(3));
  if (total.is_unknown()) return Declined("the length of its cache is not known");
  const Dim length = body.dim(0, 2);
  Dims shape = body.shape_of(1);
  shape[2] = length;
  const Term is_held = Less(body.Iota({1, 1, length, 1}), body.in(2).Reshape({shape[0], 1, 1, 1}));
  const Term held = is_held.Where(body.in(0).Reshape(shape), body.in(1).Number(0));
  shape[2] = Dim::Max(total, length);
  const Term cache =
      held.Apply("Pad", {body.Vector({0, 0, 0, 0, 0, 0, shape[2] - length, 0})}).Reshape(shape);
  return body.Return(
      {InOpset(kScatterOpset, cache.Apply("TensorScatter", {body.in(1), body.in(2)}))});
}

// The cache may be longer than what it holds, and each sequence has a length of its own.
class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(Body& body) : body_(body), attributes_(body.attributes()) {}

  absl::Status Define() {
    FOLDC_RETURN_IF_ERROR(KnowsOnly(
        body_,
        "do_rotary k_quant_type=NONE kv_cache_bit_width=0 kv_num_heads local_window_size num_heads "
        "qk_norm_epsilon qk_output=0 rotary_interleaved scale smooth_softmax softcap "
        "v_quant_type=NONE",
        kSinks + 1, 3));
    FOLDC_RETURN_IF_ERROR(ReadHeads());
    FOLDC_RETURN_IF_ERROR(ReadLengths());
    if (attributes_.Int("do_rotary", 0) != 0) FOLDC_RETURN_IF_ERROR(Rotate());
    const Term keys = Appended(kPastKeys, keys_);
    const Term values = Appended(kPastValues, values_);
    Heads result = queries_;
    result.term = Weights(Scores(keys))
                      .Apply("MatMul", {values.Unsqueeze(2)})
                      .Reshape({result.batch, result.count, result.tokens, result.size});
    return body_.Return({result.Merged(), keys, values});
  }

 private:
  enum Input : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKeys,
    kPastValues,
    kLastPositions,
    kTotal,
    kCosines,
    kSines,
    kPositions,
    kBias,
    kSinks,
  };

  absl::Status ReadHeads() {
    FOLDC_ASSIGN_OR_RETURN(const int64_t count, CountAttribute(body_, "num_heads"));
    FOLDC_ASSIGN_OR_RETURN(const int64_t shared, CountAttribute(body_, "kv_num_heads"));
    const bool is_packed = !body_.has(kKey);
    if (body_.rank(kQuery) != 3 || count % shared != 0 || is_packed == body_.has(kValue)) {
      return Invalid("its query, key and value do not fit ", count, " and ", shared, " heads");
    }
    FOLDC_ASSIGN_OR_RETURN(const int64_t size,
                           HeadSize(body_.dim(kQuery, 2), count + (is_packed ? 2 * shared : 0)));
    const auto heads = [&](int input, int64_t first, int64_t own) {
      const Term x =
          is_packed ? body_.in(kQuery).Slice(2, first * size, own * size) : body_.in(input);
      return Heads::Of(x, body_.dim(kQuery, 0), body_.dim(kQuery, 1), own, size);
    };
    queries_ = heads(kQuery, 0, count);
    keys_ = heads(kKey, count, shared);
    values_ = heads(kValue, count + shared, shared);
    return absl::OkStatus();
  }

  absl::Status ReadLengths() {
    FOLDC_RETURN_IF_ERROR(body_.KnownRank(kLastPositions).status());
    if (body_.has(kPastKeys) != body_.has(kPastValues) ||
        (body_.has(kPastKeys) && (body_.rank(kPastKeys) != 4 || body_.rank(kPastValues) != 4))) {
      return Invalid("its past keys and values are not two tensors of rank 4");
    }
    FOLDC_ASSIGN_OR_RETURN(total_, body_.Size(kTotal));
    if (total_.is_unknown()) total_ = body_.Read(body_.in(kTotal), 1)[0];
    capacity_ = body_.has(kPastKeys) ? Dim::Max(total_, body_.dim(kPastKeys, 2)) : total_;
    // A prompt starts at 0, also where it is padded and so shorter than its tokens.
    const Term last = body_.in(kLastPositions).As(DType::kInt64).Reshape({queries_.batch, 1});
    starts_ = (last + 1 - body_.Scalar(queries_.tokens)).Apply("Max", {body_.Scalar(0)});
    positions_ = starts_ + body_.Iota({1, queries_.tokens});
    return absl::OkStatus();
  }

  absl::Status Rotate() {
    FOLDC_ASSIGN_OR_RETURN(Rotation rotation, RotationOf(body_, kCosines, 0));
    rotation.is_interleaved = attributes_.Int("rotary_interleaved", 0) != 0;
    rotation.positions =
        body_.has(kPositions) ? body_.in(kPositions).Slice(1, 0, queries_.tokens) : positions_;
    FOLDC_ASSIGN_OR_RETURN(queries_, Rotated(queries_, rotation));
    FOLDC_ASSIGN_OR_RETURN(keys_, Rotated(keys_, rotation));
    return absl::OkStatus();
  }

  Term Appended(int past, const Heads& rows) const {
    const Term cache = body_.has(past)
                           ? body_.in(past)
                           : rows.term.Number(0).Expand({rows.batch, rows.count, 0, rows.size});
    return cache.Apply("foldc.WriteRows",
                       {rows.term, starts_.Reshape({rows.batch}), body_.Scalar(total_)});
  }

  // [batch, shared heads, heads of each, tokens, capacity]
  Term Scores(Term keys) const {
    const Dims grouped = {queries_.batch, keys_.count, queries_.count / keys_.count,
                          queries_.tokens, queries_.size};
    Term scores = queries_.term.Reshape(grouped).Apply(
                      "MatMul", {keys.Unsqueeze(2).Transpose({0, 1, 2, 4, 3})}) *
                  ScoreScale(body_, queries_.size);
    if (const float cap = attributes_.Float("softcap", 0); cap > 0) {
      scores = (scores * (1 / cap)).Apply("Tanh") * cap;
    }
    if (body_.has(kBias)) scores = scores + Bias();
    const Term key = body_.Iota({capacity_});
    const Term query = positions_.Reshape({queries_.batch, 1, 1, queries_.tokens, 1});
    Term is_seen = key.Apply("LessOrEqual", {query});
    if (const int64_t window = attributes_.Int("local_window_size", -1); window > 0) {
      is_seen = is_seen.Apply("And", {Less(query - body_.Scalar(window), key)});
    }
    return is_seen.Where(scores, scores.Number(-INFINITY));
  }

  Term Bias() const {
    const Term bias = body_.in(kBias).Apply(
        "Pad", {body_.Vector({0, 0, 0, 0, 0, 0, 0, capacity_ - body_.dim(kBias, 3)})});
    return bias.Expand({queries_.batch, queries_.count, queries_.tokens, capacity_})
        .Reshape({queries_.batch, keys_.count, queries_.count / keys_.count, queries_.tokens,
                  capacity_});
  }

  // A sink is one more score, whose weight goes to no value.
  Term Weights(Term scores) const {
    if (!body_.has(kSinks) && attributes_.Int("smooth_softmax", 0) != 1) {
      return scores.Apply("Softmax");
    }
    const int64_t group = queries_.count / keys_.count;
    const Term sinks =
        body_.has(kSinks) ? body_.in(kSinks).Reshape({keys_.count, group, 1, 1}) : scores.Number(0);
    const Term column = sinks.Expand({queries_.batch, keys_.count, group, queries_.tokens, 1});
    return Concat({scores, column}, 4).Apply("Softmax").Slice(4, 0, capacity_);
  }

  Body& body_;
  const Attributes& attributes_;
  Heads queries_;
  Heads keys_;
  Heads values_;
  Dim total_;
  Dim capacity_;    // Of the present cache.
  Term starts_;     // [batch, 1]: where the new rows go.
  Term positions_;  // [batch, tokens]
};

constexpr auto kDefinitions = std::to_array<Definition>({
    {"com.microsoft.GroupQueryAttention", 1,
     [](Body& body) { return GroupQueryAttention(body).Define(); }},
    {"com.microsoft.RotaryEmbedding", 4, RotaryEmbedding},
    {"foldc.WriteRows", 4, WriteRows},
});

}  // namespace

Definitions DecoderDefinitions() { return kDefinitions; }

}  // namespace foldc
