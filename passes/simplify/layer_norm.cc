#include <algorithm>
#include <vector>

#include "compiler/ops/math.h"
#include "compiler/tensor/elements.h"
#include "passes/simplify/build.h"
#include "passes/simplify/fusions.h"
#include "passes/simplify/match.h"
#include "passes/simplify/standard_fusions.h"

namespace foldc {
namespace {

constexpr std::string_view kLayerNorm = "LayerNormalization";
constexpr std::string_view kRmsNorm = "RMSNormalization";

// The first axis, if `mean` is a ReduceMean over the last axes that keeps them.
std::optional<int> FirstAveragedAxis(const Node* mean) {
  if (mean == nullptr) return std::nullopt;
  const auto view = ReadReduce(*mean);
  if (!view.ok() || !view->keep_dims || view->axes.empty()) return std::nullopt;
  const int first = static_cast<int>(view->axes.front());
  if (first + std::ssize(view->axes) != mean->input(0)->rank()) return std::nullopt;
  return first;
}

// The Sqrt by which `node` divides, and the side of the dividend.
std::pair<const Node*, int> DivisionByRoot(const Node& node, const Rewriter& rewriter) {
  if (node.Is("Div")) return {SoleFeeder(node, 1, "Sqrt", rewriter), 0};
  for (const int side : {0, 1}) {
    if (const Node* inverse = SoleFeeder(node, side, "Reciprocal", rewriter)) {
      return {SoleFeeder(*inverse, 0, "Sqrt", rewriter), 1 - side};
    }
  }
  return {nullptr, 0};
}

Value* EmitNorm(std::string_view type, ValueSpan inputs, Attributes attributes,
                Rewriter& rewriter) {
  const int first = type == kLayerNorm ? kLayerNormOpset : kTransformerOpset;
  const OpName op = {.type = std::string(type),
                     .opset = std::max(first, rewriter.model().OpsetOf())};
  return rewriter.Insert(op, inputs, std::move(attributes), 1).output();
}

std::optional<Shape> NormalizedShape(const Value& x, int axis) {
  Shape shape;
  for (int i = axis; i < x.rank(); ++i) shape.push_back(x.type().dim(i).number());
  constexpr int64_t kMostElements = int64_t{1} << 24;
  const int64_t count = CheckedCount(shape).value_or(0);
  return count > 0 && count <= kMostElements ? std::optional(shape) : std::nullopt;
}

// d / Sqrt(mean(d * d) + epsilon), where d is x - mean(x) for a LayerNormalization, and else x.
bool FuseNormalization(std::string_view type, Node& node, Rewriter& rewriter) {
  const auto [root, side] = DivisionByRoot(node, rewriter);
  if (root == nullptr) return false;
  const bool centres = type == kLayerNorm;
  const Node* centred = Feeder(node, side, "Sub", rewriter);
  const Node* sum = SoleFeeder(*root, 0, "Add", rewriter);
  if ((centres && centred == nullptr) || sum == nullptr) return false;
  const int epsilon_side = ScalarOf(sum->input(1)) ? 1 : 0;
  const std::optional<double> epsilon = ScalarOf(sum->input(epsilon_side));
  const Node* variance = SoleFeeder(*sum, 1 - epsilon_side, "ReduceMean", rewriter);
  const Node* mean = centres ? SoleFeeder(*centred, 1, "ReduceMean", rewriter) : variance;
  Value* x = centres ? centred->input(0) : node.input(side);
  if (!epsilon || variance == nullptr || mean == nullptr || (centres && mean->input(0) != x) ||
      !IsSquareOf(SoleFeeder(*variance, 0, "Pow Mul", rewriter), node.input(side))) {
    return false;
  }
  const std::optional<int> axis = FirstAveragedAxis(mean);
  if (!axis || axis != FirstAveragedAxis(variance) || node.output()->rank() != x->rank()) {
    return rewriter.Missed(node, "it does not normalise over the last axes");
  }
  // The operator computes in single precision.
  if (x->dtype() != DType::kFloat32 && x->dtype() != DType::kFloat16) return false;
  const std::optional<Shape> shape = NormalizedShape(*x, *axis);
  if (!shape) return rewriter.Missed(node, "the sizes of the normalised axes are not known");
  if (!rewriter.Afford(Count(*shape) * BytesOf(x->dtype()))) return false;
  Value* ones = rewriter.Constant(
      TensorOfDoubles(x->dtype(), *shape, std::vector<double>(Count(*shape), 1)), "ones");
  const Attributes attributes = {{"axis", int64_t{*axis - x->rank()}},
                                 {"epsilon", static_cast<float>(*epsilon)}};
  return ReplaceNode(node, EmitNorm(type, {x, ones}, attributes, rewriter), rewriter);
}

// `operand` in the shape of the normalised axes; null if it varies in another way.
Value* AsParameter(Value* operand, const Node& norm, Rewriter& rewriter) {
  const auto view = ReadLayerNorm(norm);
  if (!view.ok() || !BroadcastsInto(operand->type(), norm.output()->type())) return nullptr;
  const std::optional<Shape> wanted = NormalizedShape(*norm.input(0), view->axis);
  const std::optional<Shape> shape = operand->type().StaticShape();
  if (!wanted || !shape) return nullptr;
  if (shape == wanted) return operand;
  const bool only_adds_ones = shape->size() > wanted->size() && Count(*shape) == Count(*wanted) &&
                              IntSpan(*shape).last(wanted->size()) == IntSpan(*wanted);
  if (!only_adds_ones || operand->constant() == nullptr ||
      !rewriter.Afford(BytesLeftBehind(*operand))) {
    return nullptr;
  }
  return rewriter.Constant(operand->constant()->Reshaped(*wanted), operand->name());
}

bool FuseScaleOrBias(std::string_view type, Node& node, Rewriter& rewriter) {
  for (const int side : {0, 1}) {
    const Node* norm = SoleFeeder(node, side, type, rewriter);
    if (norm == nullptr || norm->num_outputs() != 1 || norm->input(2) != nullptr) continue;
    const Tensor* scale = norm->input(1)->constant();
    if (node.Is("Mul") && (scale == nullptr || UniformValue(*scale) != 1)) continue;
    Value* parameter = AsParameter(node.input(1 - side), *norm, rewriter);
    if (parameter == nullptr) continue;
    std::vector<Value*> inputs = {norm->input(0), parameter};
    if (node.Is("Add")) inputs.insert(inputs.begin() + 1, norm->input(1));
    return ReplaceNode(node, EmitNorm(type, inputs, norm->attributes(), rewriter), rewriter);
  }
  return false;
}

}  // namespace

bool FuseLayerNorm(Node& node, Rewriter& rewriter) {
  return (!node.Is("Add") && FuseNormalization(kLayerNorm, node, rewriter)) ||
         (!node.Is("Div") && FuseScaleOrBias(kLayerNorm, node, rewriter));
}

bool FuseRmsNorm(Node& node, Rewriter& rewriter) {
  return FuseNormalization(kRmsNorm, node, rewriter) ||
         (node.Is("Mul") && FuseScaleOrBias(kRmsNorm, node, rewriter));
}

}  // namespace foldc
