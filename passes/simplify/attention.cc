#include <algorithm>

#include "compiler/ops/math.h"
#include "compiler/tensor/elements.h"
#include "passes/simplify/build.h"
#include "passes/simplify/match.h"
#include "passes/simplify/standard_fusions.h"

namespace foldc {
namespace {

constexpr int kRank = 4;  // Batch, heads, tokens, and a head's elements.

bool JoinsLastAxis(const Node& node) {
  const int64_t axis = node.attributes().Int("axis", 0);
  return node.Is("Concat") && node.num_inputs() == 2 &&
         (axis == -1 || axis == node.output()->rank() - 1);
}

// Whether `part` is that half of the last axis of `x`.
bool IsHalfOf(const Value& part, const Value& x, int half) {
  const Node* node = part.producer();
  const int64_t size = x.type().dim(-1).number() / 2;
  if (node == nullptr || node->input(0) != &x || !part.type().dim(-1).Is(size)) return false;
  if (node->Is("Split")) return node->num_outputs() == 2 && part.output_index() == half;
  if (!node->Is("Slice")) return false;
  const auto ranges = ReadSliceRanges(*node);
  if (!ranges.ok() || ranges->size() != 1 || ranges->front().axis != kRank - 1) return false;
  const SliceAxis taken = ClampSlice(ranges->front(), 2 * size);
  return taken.start == half * size && ranges->front().step == 1;
}

// Concat(-second half, first half)
bool IsRotationOf(const Node* concat, const Value& x, const Rewriter& rewriter) {
  if (concat == nullptr || !JoinsLastAxis(*concat)) return false;
  const Node* negation = SoleFeeder(*concat, 0, "Neg", rewriter);
  return negation != nullptr && IsHalfOf(*negation->input(0), x, 1) &&
         IsHalfOf(*concat->input(1), x, 0);
}

// Whether the two halves of the last axis are equal, or it is broadcast.
bool RepeatsItsHalf(const Value& table, int depth = 0) {
  constexpr int kDeepest = 8;
  const Dim size = table.type().dim(-1);
  if (table.rank() == 0 || size.Is(1)) return true;
  if (!size.is_number() || size.number() < 2 || depth == kDeepest) return false;
  if (const Tensor* tensor = table.constant()) {
    const std::string_view bytes = tensor->bytes().view();
    const size_t half = size.number() / 2 * BytesOf(tensor->dtype());
    for (size_t row = 0; half > 0 && row < bytes.size(); row += 2 * half) {
      if (bytes.substr(row, half) != bytes.substr(row + half, half)) return false;
    }
    return half > 0;
  }
  const Node* node = table.producer();
  if (node == nullptr) return false;
  if (JoinsLastAxis(*node)) return node->input(0) == node->input(1);
  if (IsElementwise(*node)) {
    return std::ranges::all_of(node->inputs(), [&](const Value* input) {
      return input == nullptr || RepeatsItsHalf(*input, depth + 1);
    });
  }
  bool keeps_rows = IsAnyOf(*node, "Unsqueeze Squeeze Reshape Expand");
  if (node->Is("Gather"))
    keeps_rows = node->input(0)->rank() == 2 && node->attributes().Int("axis", 0) == 0;
  if (node->Is("Slice")) {
    const std::optional<Ints> steps =
        node->input(4) == nullptr ? Ints() : node->input(4)->ConstantInts();
    keeps_rows = steps && std::ranges::count(*steps, 1) == std::ssize(*steps);
  }
  return keeps_rows && node->input(0)->type().dim(-1) == size &&
         RepeatsItsHalf(*node->input(0), depth + 1);
}

// The operator wants a row for each batch and token, the same for every head.
bool SuitsAsTable(const Value& table, const Value& x) {
  const auto agrees = [&](int axis) { return table.type().dim(axis) == x.type().dim(axis); };
  return table.rank() == kRank && table.type().dim(1).Is(1) && agrees(0) && agrees(2) &&
         agrees(3) && RepeatsItsHalf(table);
}

Value* FirstHalf(Value* table, Rewriter& rewriter) {
  const SliceRange half{.axis = kRank - 2, .end = table->type().dim(-1).number() / 2};
  return EmitSlice(EmitWithAxes("Squeeze", table, {1}, rewriter), {half}, rewriter);
}

// The input of `reader` without the constant factors in front of it, which go into `scale`.
std::pair<const Node*, int> BeforeFactors(const Node& reader, int index, double& scale,
                                          const Rewriter& rewriter) {
  const Node* node = SoleFeeder(reader, index, "Mul Div", rewriter);
  if (node == nullptr) return {&reader, index};
  const int side = node->Is("Mul") && ScalarOf(node->input(0)) ? 0 : 1;
  const std::optional<double> factor = ScalarOf(node->input(side));
  if (!factor || !(*factor > 0) || node->input(1 - side)->rank() != kRank) return {&reader, index};
  scale *= node->Is("Mul") ? *factor : 1 / *factor;
  return BeforeFactors(*node, 1 - side, scale, rewriter);
}

bool SuitsAsMask(const Type& mask, const Type& scores) {
  return mask.rank() >= 2 && mask.rank() != 3 && BroadcastsInto(mask, scores) &&
         mask.dim(-1) == scores.dim(-1);
}

// ONNX Runtime broadcasts a mask over the batch and the heads only.
Value* WithRowForEachQuery(Value* mask, Value* q, Rewriter& rewriter) {
  if (mask->type().dim(-2) == q->type().dim(-2)) return mask;
  Value* rows = rewriter.Emit("Shape", {q}, {{"start", int64_t{2}}, {"end", int64_t{3}}});
  Value* one = rewriter.Constant(Tensor::Vector({1}), "one");
  return rewriter.Emit("Expand",
                       {mask, rewriter.Emit("Concat", {rows, one}, {{"axis", int64_t{0}}})});
}

struct Scores {
  const Node* product = nullptr;
  Value* mask = nullptr;
  double scale = 1;
};

Scores ScoresAt(const Node& reader, int index, const Rewriter& rewriter) {
  Scores scores;
  const auto [last, side] = BeforeFactors(reader, index, scores.scale, rewriter);
  scores.product = SoleFeeder(*last, side, "MatMul", rewriter);
  return scores;
}

Scores ScoresOf(const Node& softmax, const Rewriter& rewriter) {
  const Node* sum = SoleFeeder(softmax, 0, "Add", rewriter);
  if (sum == nullptr) return ScoresAt(softmax, 0, rewriter);
  for (const int side : {0, 1}) {
    Scores scores = ScoresAt(*sum, side, rewriter);
    scores.mask = sum->input(1 - side);
    if (scores.product != nullptr && SuitsAsMask(scores.mask->type(), sum->input(side)->type())) {
      return scores;
    }
  }
  return {};
}

}  // namespace

// x * cos + Concat(-second half of x, first half of x) * sin
bool FuseRotaryEmbedding(Node& node, Rewriter& rewriter) {
  for (const int side : {0, 1}) {
    const Node* straight = SoleFeeder(node, side, "Mul", rewriter);
    const Node* turned = SoleFeeder(node, 1 - side, "Mul", rewriter);
    if (straight == nullptr || turned == nullptr) return false;
    for (const auto& [x_side, turn_side] : {std::pair{0, 0}, {0, 1}, {1, 0}, {1, 1}}) {
      Value* x = straight->input(x_side);
      const int64_t size = x->type().dim(-1).number();
      if (x->rank() != kRank || size < 2 || size % 2 != 0 ||
          (x->dtype() != DType::kFloat32 && x->dtype() != DType::kFloat16) ||
          !IsRotationOf(SoleFeeder(*turned, turn_side, "Concat", rewriter), *x, rewriter)) {
        continue;
      }
      Value* cos = straight->input(1 - x_side);
      Value* sin = turned->input(1 - turn_side);
      if (!SuitsAsTable(*cos, *x) || !SuitsAsTable(*sin, *x)) {
        return rewriter.Missed(
            node, "its tables are not known to hold each angle twice, for each batch and token");
      }
      const std::vector<Value*> inputs = {x, FirstHalf(cos, rewriter), FirstHalf(sin, rewriter)};
      return ReplaceNode(node, rewriter.Emit("RotaryEmbedding", inputs), rewriter);
    }
  }
  return false;
}

// Softmax(q * transposed k * scale + mask) * v
bool FuseAttention(Node& node, Rewriter& rewriter) {
  const Node* softmax = SoleFeeder(node, 0, "Softmax", rewriter);
  if (softmax == nullptr || ReadSoftmax(*softmax).value_or(Ints()) != Ints{kRank - 1}) return false;
  Scores scores = ScoresOf(*softmax, rewriter);
  if (scores.product == nullptr) return false;
  const auto [q_reader, q_side] = BeforeFactors(*scores.product, 0, scores.scale, rewriter);
  const auto [k_reader, k_side] = BeforeFactors(*scores.product, 1, scores.scale, rewriter);
  Value* q = q_reader->input(q_side);
  Value* keys = k_reader->input(k_side);
  Value* v = node.input(1);
  const auto is_like_q = [&](const Value* other) {
    return other->rank() == kRank && other->type().dim(0) == q->type().dim(0) &&
           other->type().dim(1) == q->type().dim(1);
  };
  const auto scale = static_cast<float>(scores.scale);
  if (q->dtype() != DType::kFloat32 || !is_like_q(q) || !is_like_q(keys) || !is_like_q(v) ||
      !std::isnormal(scale)) {
    return false;
  }
  std::vector<Value*> inputs = {q, rewriter.Emit("Transpose", {keys}, {{"perm", Ints{0, 1, 3, 2}}}),
                                v};
  if (scores.mask != nullptr) inputs.push_back(WithRowForEachQuery(scores.mask, q, rewriter));
  return ReplaceNode(node, rewriter.Emit("Attention", inputs, {{"scale", scale}}), rewriter);
}

}  // namespace foldc
