// Recognises activations by what they compute rather than by how the nodes are arranged: as a
// product of factors, with polynomials for the arguments of Erf, Tanh and Clip.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "compiler/ops/math.h"
#include "passes/simplify/build.h"
#include "passes/simplify/fusions.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

constexpr int kDeepestExpression = 6;

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

struct Product {
  double coefficient = 1;
  std::vector<Value*> factors;
};

std::optional<Cubic> Multiply(const Cubic& a, const Cubic& b) {
  Cubic product = {};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

// Reads the expression that ends in one node.
class Matcher {
 public:
  Matcher(const Node& root, const Rewriter& rewriter) : root_(root), rewriter_(rewriter) {}

  // Nothing but `root` and nodes that only it needs go into the product.
  Product Factors() const {
    Product product;
    AddFactors(root_, kDeepestExpression, product);
    return product;
  }

  // The node that makes `value`, if it is one of `ops` and only the expression reads it.
  const Node* Inner(const Value* value, std::string_view ops) const {
    const Node* node = value->producer();
    const bool is_inner = node != nullptr && value->has_one_use() && IsAnyOf(*node, ops) &&
                          &node->graph() == &root_.graph() && !rewriter_.IsSkipped(*node);
    return is_inner ? node : nullptr;
  }

  std::optional<Cubic> AsCubic(const Value* value, const Value* x,
                               int depth = kDeepestExpression) const {
    if (value == x) return Cubic{0, 1, 0, 0};
    if (const std::optional<double> number = ScalarOf(value)) return Cubic{*number, 0, 0, 0};
    const Node* node = depth == 0 ? nullptr : Inner(value, "Add Mul Div Pow");
    if (node == nullptr) return std::nullopt;
    std::optional<Cubic> a = AsCubic(node->input(0), x, depth - 1);
    const std::optional<Cubic> b = AsCubic(node->input(1), x, depth - 1);
    if (!a || !b) return std::nullopt;
    if (node->Is("Mul")) return Multiply(*a, *b);
    if (node->Is("Add")) {
      std::ranges::transform(*a, *b, a->begin(), std::plus());
      return a;
    }
    const std::optional<double> operand = ScalarOf(node->input(1));
    if (node->Is("Div")) return operand ? Multiply(*a, {1 / *operand, 0, 0, 0}) : std::nullopt;
    const std::optional<Cubic> square = Multiply(*a, *a);
    if (operand == 2 || !square) return square;
    return operand == 3 ? Multiply(*square, *a) : std::nullopt;
  }

  bool Equals(double literal, double exact) const {
    return IsAbout(literal, exact, root_.output()->dtype());
  }

  bool IsCubic(const Value* value, const Value* x, const Cubic& expected) const {
    const std::optional<Cubic> cubic = AsCubic(value, x);
    return cubic && std::ranges::equal(*cubic, expected, [&](double literal, double exact) {
             return Equals(literal, exact);
           });
  }

  // A constant of shape [1,1,1] is one number, and may still raise the rank.
  bool KeepsRankOf(const Value* x) const {
    return x->rank() >= 0 && x->rank() == root_.output()->rank();
  }

 private:
  void AddFactors(const Node& node, int depth, Product& product) const {
    if (node.Is("Div") && !ScalarOf(node.input(1))) {
      product.factors.push_back(node.output());
      return;
    }
    for (const int side : {0, 1}) {
      Value* operand = node.input(side);
      if (const std::optional<double> number = ScalarOf(operand)) {
        product.coefficient *= side == 1 && node.Is("Div") ? 1 / *number : *number;
      } else if (const Node* inner = depth == 0 ? nullptr : Inner(operand, "Mul Div")) {
        AddFactors(*inner, depth - 1, product);
      } else {
        product.factors.push_back(operand);
      }
    }
  }

  const Node& root_;
  const Rewriter& rewriter_;
};

// Runtimes have these operators for no other types.
bool IsSingleOrHalf(const Node& node) {
  return node.output()->dtype() == DType::kFloat32 || node.output()->dtype() == DType::kFloat16;
}

Value* EmitSince(int opset, std::string_view op, Value* x, Attributes attributes,
                 Rewriter& rewriter) {
  const OpName name = {.type = std::string(op),
                       .opset = std::max(opset, rewriter.model().OpsetOf())};
  return rewriter.Insert(name, {x}, std::move(attributes), 1).output();
}

// The Erf or Tanh, if `gate` is 1 plus the curve that Gelu has for `x`.
const Node* GeluCurve(const Matcher& matcher, const Value* gate, const Value* x) {
  const Node* sum = matcher.Inner(gate, "Add");
  if (sum == nullptr) return nullptr;
  const int side = ScalarOf(sum->input(0)) == 1 ? 1 : 0;
  const Node* curve = matcher.Inner(sum->input(side), "Erf Tanh");
  if (curve == nullptr || ScalarOf(sum->input(1 - side)) != 1) return nullptr;
  const double slope = std::sqrt(2 / std::numbers::pi);
  const Cubic argument = curve->Is("Erf") ? Cubic{0, 1 / std::numbers::sqrt2, 0, 0}
                                          : Cubic{0, slope, 0, slope * 0.044715};
  return matcher.IsCubic(curve->input(0), x, argument) ? curve : nullptr;
}

// The x of x + c, else `value` itself.
Value* WithoutOffset(const Matcher& matcher, Value* value) {
  const Node* sum = matcher.Inner(value, "Add");
  if (sum == nullptr) return value;
  if (ScalarOf(sum->input(1))) return sum->input(0);
  return ScalarOf(sum->input(0)) ? sum->input(1) : value;
}

}  // namespace

std::optional<GeluFormula> MatchGelu(const Node& node, const Rewriter& rewriter) {
  if (!IsAnyOf(node, "Mul Div") || !IsSingleOrHalf(node)) return std::nullopt;
  const Matcher matcher(node, rewriter);
  const Product product = matcher.Factors();
  if (product.factors.size() != 2 || !matcher.Equals(product.coefficient, 0.5)) return std::nullopt;
  for (const int side : {0, 1}) {
    Value* x = product.factors[side];
    const Node* curve = GeluCurve(matcher, product.factors[1 - side], x);
    if (curve != nullptr && matcher.KeepsRankOf(x)) {
      return GeluFormula{.x = x, .with_tanh = curve->Is("Tanh")};
    }
  }
  return std::nullopt;
}

bool FuseGelu(Node& node, Rewriter& rewriter) {
  const std::optional<GeluFormula> gelu = MatchGelu(node, rewriter);
  if (!gelu) return false;
  Attributes attributes;
  if (gelu->with_tanh) attributes.Set("approximate", std::string("tanh"));
  return ReplaceNode(node, EmitSince(kGeluOpset, "Gelu", gelu->x, attributes, rewriter), rewriter);
}

// Clip(x + b, 0, h) / h is HardSigmoid(x) with alpha 1 / h and beta b / h.
bool FuseHardSigmoid(Node& node, Rewriter& rewriter) {
  if (!IsSingleOrHalf(node)) return false;
  const Matcher matcher(node, rewriter);
  const Product product = matcher.Factors();
  if (product.factors.size() > 2) return false;
  for (size_t side = 0; side < product.factors.size(); ++side) {
    const Node* clip = matcher.Inner(product.factors[side], "Clip");
    if (clip == nullptr) continue;
    const auto bounds = ReadClip(*clip);
    if (!bounds.ok() || bounds->low != 0 || bounds->high <= 0 ||
        !matcher.Equals(bounds->high * product.coefficient, 1)) {
      continue;
    }
    Value* x = WithoutOffset(matcher, clip->input(0));
    const std::optional<Cubic> line = matcher.AsCubic(clip->input(0), x);
    Value* other = product.factors.size() == 2 ? product.factors[1 - side] : nullptr;
    if (!line || !(matcher.KeepsRankOf(x) || (other != nullptr && matcher.KeepsRankOf(other)))) {
      continue;
    }
    Value* gate = rewriter.Emit("HardSigmoid", {x},
                                {{"alpha", static_cast<float>(1 / bounds->high)},
                                 {"beta", static_cast<float>((*line)[0] / bounds->high)}});
    return ReplaceNode(node, other == nullptr ? gate : rewriter.Emit("Mul", {other, gate}),
                       rewriter);
  }
  return false;
}

bool FuseHardSwish(Node& node, Rewriter& rewriter) {
  if (!node.Is("Mul") || !IsSingleOrHalf(node)) return false;
  for (const int side : {0, 1}) {
    const Node* gate = SoleFeeder(node, side, "HardSigmoid", rewriter);
    Value* x = node.input(1 - side);
    if (gate == nullptr || gate->input(0) != x) continue;
    const Activation slope = ReadActivation(*gate);
    if (IsAbout(slope.alpha, 1.0 / 6, x->dtype()) && IsAbout(slope.beta, 0.5, x->dtype())) {
      return ReplaceNode(node, EmitSince(kHardSwishOpset, "HardSwish", x, {}, rewriter), rewriter);
    }
  }
  return false;
}

}  // namespace foldc
