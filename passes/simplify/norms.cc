#include "compiler/ops/math.h"
#include "compiler/tensor/elements.h"
#include "passes/simplify/build.h"
#include "passes/simplify/match.h"
#include "passes/simplify/standard_fusions.h"

namespace foldc {
namespace {

// PyTorch's floor under a norm, which only keeps zeros from becoming NaNs, as the operator does.
bool IsGuardAgainstZero(const Node& node) {
  constexpr double kLargestFloor = 1.001e-12;
  if (node.Is("Max") && node.num_inputs() != 2) return false;
  const double floor = ScalarOf(node.input(1)).value_or(node.attributes().Float("min", 1));
  return floor >= 0 && floor <= kLargestFloor && node.input(2) == nullptr &&
         !node.attributes().Has("max");
}

struct Norm {
  const Node* reduction = nullptr;
  int64_t p = 2;
};

// The norm of `x` that input `index` of `reader` is, if it is one.
Norm NormOf(const Value* x, const Node& reader, int index, const Rewriter& rewriter) {
  const Node* node = SoleFeeder(reader, index, "Expand Clip Max Sqrt ReduceL1 ReduceL2", rewriter);
  if (node == nullptr) return {};
  if (IsAnyOf(*node, "ReduceL1 ReduceL2")) {
    return node->input(0) == x ? Norm{node, node->Is("ReduceL1") ? 1 : 2} : Norm{};
  }
  if (node->Is("Sqrt")) {
    const Node* sum = SoleFeeder(*node, 0, "ReduceSum ReduceSumSquare", rewriter);
    if (sum == nullptr) return {};
    const bool squares = sum->Is("ReduceSum")
                             ? IsSquareOf(SoleFeeder(*sum, 0, "Pow Mul", rewriter), x)
                             : sum->input(0) == x;
    return squares ? Norm{sum} : Norm{};
  }
  return node->Is("Expand") || IsGuardAgainstZero(*node) ? NormOf(x, *node, 0, rewriter) : Norm{};
}

// A constant with one element for each channel of `x`, as a vector.
std::optional<Tensor> PerChannel(const Value& operand, const Value& x) {
  const Tensor* tensor = operand.constant();
  const int axis = operand.rank() - (x.rank() - 1);
  if (tensor == nullptr || axis < 0 || axis > 1 || !x.type().dim(1).Is(tensor->count()) ||
      tensor->dim(axis) != tensor->count()) {
    return std::nullopt;
  }
  return tensor->Reshaped({tensor->count()});
}

bool IsAll(const Value* value, double number) {
  return value->constant() != nullptr && UniformValue(*value->constant()) == number;
}

}  // namespace

// x / norm(x). A vector of zeros stays zeros.
bool FuseLpNorm(Node& node, Rewriter& rewriter) {
  Value* x = node.input(0);
  const Norm norm = NormOf(x, node, 1, rewriter);
  if (norm.reduction == nullptr || x->dtype() != DType::kFloat32) return false;
  const auto view = ReadReduce(*norm.reduction);
  if (!view.ok() || !view->keep_dims || view->axes.size() != 1 ||
      !node.output()->type().SurelySameShape(x->type())) {
    return false;
  }
  return ReplaceNode(
      node, rewriter.Emit("LpNormalization", {x}, {{"axis", view->axes[0]}, {"p", norm.p}}),
      rewriter);
}

// Reshape(InstanceNormalization(Reshape(x, [n, groups, -1]), 1, 0), Shape(x)) * scale + bias
bool FuseGroupNorm(Node& node, Rewriter& rewriter) {
  const int sum_side = node.input(0)->constant() != nullptr ? 1 : 0;
  const Node* product = SoleFeeder(node, sum_side, "Mul", rewriter);
  if (product == nullptr) return false;
  const int side = product->input(0)->constant() != nullptr ? 1 : 0;
  const Node* back = SoleFeeder(*product, side, "Reshape", rewriter);
  const Node* norm =
      back == nullptr ? nullptr : SoleFeeder(*back, 0, "InstanceNormalization", rewriter);
  const Node* grouping = norm == nullptr ? nullptr : SoleFeeder(*norm, 0, "Reshape", rewriter);
  if (grouping == nullptr || !IsAll(norm->input(1), 1) || !IsAll(norm->input(2), 0)) return false;
  Value* x = grouping->input(0);
  const int64_t groups = norm->input(1)->constant()->count();
  const Type& grouped = grouping->output()->type();
  if (x->rank() < 3 || x->dtype() != DType::kFloat32 || !grouped.dim(1).Is(groups) ||
      grouped.dim(0) != x->type().dim(0) || !back->output()->type().SurelySameShape(x->type())) {
    return false;
  }
  const std::optional<Tensor> scale = PerChannel(*product->input(1 - side), *x);
  const std::optional<Tensor> bias = PerChannel(*node.input(1 - sum_side), *x);
  if (!scale || !bias || scale->count() % groups != 0) return false;
  const Attributes attributes = {{"num_groups", groups},
                                 {"epsilon", norm->attributes().Float("epsilon", 1e-5F)}};
  const std::vector<Value*> inputs = {x, rewriter.Constant(*scale, "scale"),
                                      rewriter.Constant(*bias, "bias")};
  return ReplaceNode(node, rewriter.Emit("GroupNormalization", inputs, attributes), rewriter);
}

}  // namespace foldc
