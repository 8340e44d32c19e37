// Algebra on elementwise operators.
#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/ops/math.h"
#include "compiler/tensor/elements.h"
#include "passes/simplify/build.h"
#include "passes/simplify/fusions.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

// Whether every element of `operand` is `number`, and broadcasting it leaves `other` as it is.
bool IsFilledWith(const Value& operand, double number, const Value& other) {
  return operand.constant() != nullptr && BroadcastsInto(operand.type(), other.type()) &&
         UniformValue(*operand.constant()) == number;
}

// The side of a binary node on which a constant may be regrouped; -1 if there is none.
int ConstantSide(const Node& node) {
  if (node.input(1)->constant() != nullptr) return 1;
  return IsAnyOf(node, "Add Mul") && node.input(0)->constant() != nullptr ? 0 : -1;
}

// Far from both ends of float's range, so that regrouping cannot move an overflow by much.
bool IsModerate(const Tensor& factors) {
  constexpr double kLargest = 1e9;
  return std::ranges::all_of(ToDoubles(factors), [](double factor) {
    return std::abs(factor) <= kLargest && std::abs(factor) >= 1 / kLargest;
  });
}

// Sums of floats are left as written: (x + 2^23) - 2^23 is how some models round.
bool CanRegroup(const Node& node, const Tensor& first, const Tensor& second) {
  constexpr int64_t kMostElements = int64_t{1} << 16;
  if (std::max(first.count(), second.count()) > kMostElements) return false;
  if (first.count() != 1 && second.count() != 1 && first.shape() != second.shape()) return false;
  if (IsAnyOf(node, "Add Sub")) return IsInteger(first.dtype());
  return IsFloat(first.dtype()) && BitsOf(first.dtype()) >= 32 && IsModerate(first) &&
         IsModerate(second);
}

// The d of 1 / d, if an input of `node` is that and has no other reader.
Value* Denominator(const Node& node, int index, const Rewriter& rewriter) {
  const Node* inverse = SoleFeeder(node, index, "Div", rewriter);
  if (inverse == nullptr || !IsFilledWith(*inverse->input(0), 1, *inverse->input(1))) {
    return nullptr;
  }
  return inverse->input(1);
}

std::optional<ClipView> BoundsOf(const Node& node) {
  if (node.Is("Relu")) return ClipView{.low = 0, .high = INFINITY};
  const auto clip = ReadClip(node);
  return clip.ok() && clip->low <= clip->high ? std::optional(*clip) : std::nullopt;
}

Value* EmitClip(Value* x, ClipView bounds, Rewriter& rewriter) {
  if (rewriter.model().OpsetOf() < 11) {
    const double absent = HighestOf(DType::kFloat32);
    Attributes attributes;
    if (bounds.low != -absent) attributes.Set("min", static_cast<float>(bounds.low));
    if (bounds.high != absent) attributes.Set("max", static_cast<float>(bounds.high));
    return rewriter.Emit("Clip", {x}, attributes);
  }
  std::vector<Value*> inputs = {x, rewriter.Constant(MakeScalar(x->dtype(), bounds.low), "min")};
  inputs.push_back(rewriter.Constant(MakeScalar(x->dtype(), bounds.high), "max"));
  return rewriter.Emit("Clip", inputs);
}

// Whether the other operands of `node` bring every size that the Expand at `index` adds.
bool BroadcastsAnyway(const Node& node, int index, const Type& unexpanded) {
  const Type& expanded = node.input(index)->type();
  if (unexpanded.rank() < 0 || expanded.rank() < 0) return false;
  for (int axis = -expanded.rank(); axis < 0; ++axis) {
    const Dim size = expanded.dim(axis);
    const auto brings_size = [&](const Type& type) {
      return type.dim(axis).SurelyEquals(size) || (size.Is(1) && type.rank() >= -axis);
    };
    bool brought = brings_size(unexpanded);
    for (int i = 0; i < node.num_inputs(); ++i) {
      brought = brought || (i != index && brings_size(node.input(i)->type()));
    }
    if (!brought) return false;
  }
  return true;
}

}  // namespace

bool RemoveNeutralOperand(Node& node, Rewriter& rewriter) {
  const double neutral = IsAnyOf(node, "Mul Div Pow And") ? 1 : 0;
  if (IsFilledWith(*node.input(1), neutral, *node.input(0))) {
    return ReplaceNode(node, node.input(0), rewriter);
  }
  return !IsAnyOf(node, "Sub Div Pow") && IsFilledWith(*node.input(0), neutral, *node.input(1)) &&
         ReplaceNode(node, node.input(1), rewriter);
}

bool RemoveRepeatedUnary(Node& node, Rewriter& rewriter) {
  const Node* inner = Feeder(node, 0, node.op().type, rewriter);
  if (inner == nullptr) return false;
  const bool undoes_itself = IsAnyOf(node, "Neg Not BitwiseNot");
  return ReplaceNode(node, undoes_itself ? inner->input(0) : inner->output(), rewriter);
}

bool MergeConstantOperands(Node& node, Rewriter& rewriter) {
  const int side = ConstantSide(node);
  if (side < 0) return false;
  const bool is_sum = IsAnyOf(node, "Add Sub");
  const Node* inner = SoleFeeder(node, 1 - side, is_sum ? "Add Sub" : "Mul Div", rewriter);
  const int inner_side = inner == nullptr ? -1 : ConstantSide(*inner);
  // Runtimes fuse a Gelu only while its formula is whole.
  if (inner_side < 0 || MatchGelu(*inner, rewriter)) return false;
  const Value& first = *inner->input(inner_side);
  const Value& second = *node.input(side);
  if (!CanRegroup(node, *first.constant(), *second.constant())) return false;
  // (x - a) - b is x - (a + b), and (x - a) + b is x - (a - b).
  const bool alike = inner->op().type == node.op().type;
  const std::string_view combine = is_sum ? (alike ? "Add" : "Sub") : (alike ? "Mul" : "Div");
  std::optional<Tensor> merged = Compute(combine, {*first.constant(), *second.constant()}, {});
  if (!merged || !rewriter.Afford(std::max(BytesLeftBehind(first), BytesLeftBehind(second)))) {
    return false;
  }
  Value* operand = rewriter.Constant(*std::move(merged), second.name());
  return ReplaceNode(node, rewriter.Emit(inner->op().type, {inner->input(1 - inner_side), operand}),
                     rewriter);
}

bool MergeReciprocal(Node& node, Rewriter& rewriter) {
  if (!IsFloat(node.output()->dtype())) return false;
  for (const int side : {0, 1}) {
    if (Value* denominator = Denominator(node, side, rewriter)) {
      return ReplaceNode(node, rewriter.Emit("Div", {node.input(1 - side), denominator}), rewriter);
    }
  }
  return false;
}

bool MergeClips(Node& node, Rewriter& rewriter) {
  const Node* inner = SoleFeeder(node, 0, "Relu Clip", rewriter);
  if (inner == nullptr || !IsFloat(node.input(0)->dtype())) return false;
  const std::optional<ClipView> first = BoundsOf(*inner);
  const std::optional<ClipView> second = BoundsOf(node);
  if (!first || !second) return false;
  const ClipView both = {.low = std::clamp(first->low, second->low, second->high),
                         .high = std::clamp(first->high, second->low, second->high)};
  return ReplaceNode(node, EmitClip(inner->input(0), both, rewriter), rewriter);
}

bool SimplifyWhere(Node& node, Rewriter& rewriter) {
  const Value& condition = *node.input(0);
  for (const int side : {1, 2}) {
    Value* chosen = node.input(side);
    const Value* other = node.input(3 - side);
    const bool always = chosen == other ? BroadcastsInto(condition.type(), chosen->type())
                                        : IsFilledWith(condition, side == 1 ? 1 : 0, *chosen) &&
                                              BroadcastsInto(other->type(), chosen->type());
    if (always) return ReplaceNode(node, chosen, rewriter);
  }
  const Node* negation = Feeder(node, 0, "Not", rewriter);
  if (negation == nullptr) return false;
  rewriter.SetInputs(node, {negation->input(0), node.input(2), node.input(1)});
  return true;
}

bool RemoveExpandBeforeBroadcast(Node& node, Rewriter& rewriter) {
  for (int i = 0; i < node.num_inputs(); ++i) {
    const Node* expand = Feeder(node, i, "Expand", rewriter);
    if (expand != nullptr && BroadcastsAnyway(node, i, expand->input(0)->type())) {
      rewriter.SetInput(node, i, expand->input(0));
      return true;
    }
  }
  return false;
}

}  // namespace foldc
