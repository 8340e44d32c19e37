#include <algorithm>
#include <vector>

#include "compiler/ops/math.h"
#include "compiler/ops/movement.h"
#include "passes/simplify/build.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

// Whether runtimes run the product as well when it is a Gemm. They have none for integers, and
// their quantised kernels look for a MatMul.
bool CanBeGemm(const Node& product) {
  const DType type = product.output()->dtype();
  if (type != DType::kFloat32 && type != DType::kFloat16 && type != DType::kFloat64) return false;
  return product.Is("Gemm") || (product.input(0)->rank() == 2 && product.input(1)->rank() == 2 &&
                                product.input(1)->ProducedBy("DequantizeLinear") == nullptr);
}

// Reshape(MatMul(x, weight) + bias), where x is a batch of matrices and every size is known.
struct Projection {
  Node* product;
  Value* bias;
  Node* reshape;
};

Node* OnlyReader(const Node& node, std::string_view op, const Rewriter& rewriter) {
  if (!node.output()->has_one_use()) return nullptr;
  Node* reader = node.output()->uses().front().node;
  const bool fits = reader->Is(op) && &reader->graph() == &node.graph();
  return fits && !rewriter.IsSkipped(*reader) ? reader : nullptr;
}

std::optional<Projection> ProjectionOf(Node& product, const Value& x, const Rewriter& rewriter) {
  if (!product.Is("MatMul") || product.input(0) != &x || rewriter.IsSkipped(product)) return {};
  const Value& weight = *product.input(1);
  const Node* sum = OnlyReader(product, "Add", rewriter);
  if (sum == nullptr || weight.constant() == nullptr || weight.rank() != 2) return std::nullopt;
  Value* bias = sum->input(sum->input(0) == product.output() ? 1 : 0);
  Node* reshape = OnlyReader(*sum, "Reshape", rewriter);
  if (reshape == nullptr || bias->constant() == nullptr || bias->rank() != 1 ||
      !BroadcastsInto(bias->type(), weight.type())) {
    return std::nullopt;
  }
  const std::optional<Shape> shape = reshape->output()->type().StaticShape();
  if (!shape || Count(*shape) == 0) return std::nullopt;
  return Projection{.product = &product, .bias = bias, .reshape = reshape};
}

Value* EmitReshapeAt(Node& place, Value* data, IntSpan shape, Rewriter& rewriter) {
  Value* target = rewriter.Constant(Tensor::Vector(shape), "shape");
  return PlacedAt(place, rewriter.Emit("Reshape", {data, target}));
}

}  // namespace

bool FuseProjections(Node& node, Rewriter& rewriter) {
  constexpr size_t kMostReaders = 16;
  const Node* sum = SoleFeeder(node, 0, "Add", rewriter);
  if (sum == nullptr) return false;
  const Node* own =
      SoleFeeder(*sum, sum->input(0)->constant() == nullptr ? 0 : 1, "MatMul", rewriter);
  if (own == nullptr) return false;
  Value& x = *own->input(0);
  const std::optional<Shape> shape = x.type().StaticShape();
  if (!shape || x.rank() < 3 || Count(*shape) == 0 || x.dtype() != DType::kFloat32 ||
      x.uses().size() > kMostReaders) {
    return false;
  }
  std::vector<Projection> projections;
  for (const Use& use : x.uses()) {
    if (use.index != 0 || &use.node->graph() != &node.graph()) continue;
    // A later one may not have its types yet, and must not be left out.
    if (use.node->Is("MatMul") && node.IsBefore(*use.node)) return false;
    if (auto projection = ProjectionOf(*use.node, x, rewriter)) projections.push_back(*projection);
  }
  if (projections.size() < 2) return false;  // One would only trade its Add for a Reshape.
  std::ranges::sort(projections, [](const Projection& a, const Projection& b) {
    return a.product->IsBefore(*b.product);
  });
  Value* rows = EmitReshapeAt(*projections.front().product, &x, {-1, shape->back()}, rewriter);
  for (const auto& [product, bias, reshape] : projections) {
    Value* gemm = PlacedAt(*product, rewriter.Emit("Gemm", {rows, product->input(1), bias}));
    const Shape target = reshape->output()->type().StaticShape().value_or(Shape());
    ReplaceNode(*reshape, EmitReshapeAt(*reshape, gemm, target, rewriter), rewriter);
  }
  return true;
}

bool FuseMatMulAdd(Node& node, Rewriter& rewriter) {
  for (const int side : {0, 1}) {
    const Node* product = SoleFeeder(node, side, "MatMul Gemm", rewriter);
    if (product == nullptr || product->input(2) != nullptr || !CanBeGemm(*product)) continue;
    Value* addend = node.input(1 - side);
    if (!BroadcastsInto(addend->type(), product->output()->type())) {
      return rewriter.Missed(node, "its other operand may be larger than the product");
    }
    Attributes attributes = product->attributes();
    attributes.Erase("beta");
    Value* gemm = rewriter.Emit("Gemm", {product->input(0), product->input(1), addend}, attributes);
    return ReplaceNode(node, gemm, rewriter);
  }
  return false;
}

bool FuseTransposeIntoGemm(Node& node, Rewriter& rewriter) {
  if (node.Is("MatMul") && node.opset() < 11) return false;  // A Gemm must have an addend there.
  for (const int side : {0, 1}) {
    const Node* transpose = Feeder(node, side, "Transpose", rewriter);
    if (transpose == nullptr || !CanBeGemm(node)) continue;
    const auto permutation = ReadTranspose(*transpose);
    if (!permutation.ok() || *permutation != Ints{1, 0}) continue;
    if (transpose->input(0)->ProducedBy("DequantizeLinear") != nullptr) continue;
    const std::string_view flag = side == 0 ? "transA" : "transB";
    node.mutable_attributes().Set(flag, int64_t{node.attributes().Int(flag, 0) == 0 ? 1 : 0});
    node.set_op({.type = "Gemm", .opset = node.opset()});
    rewriter.SetInput(node, side, transpose->input(0));
    rewriter.Changed(node);
    return true;
  }
  return false;
}

}  // namespace foldc
