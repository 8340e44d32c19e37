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

}  // namespace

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
