#include <algorithm>

#include "compiler/ops/math.h"
#include "compiler/tensor/elements.h"
#include "passes/lower/passes.h"

namespace foldc {

// BatchNormalization => x * factor + shift, where both fold to constants.
bool LowerBatchNorm(Node& node, Rewriter& rewriter) {
  const BatchNormView view = ReadBatchNorm(node);
  Value* x = node.input(0);
  if (view.training || !view.spatial || node.num_inputs() != 5 || x->rank() < 1) return false;
  const DType real = x->dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const auto as = [&](Value* value, DType type) {
    if (value->dtype() == type) return value;
    return rewriter.Emit("Cast", {value}, {{"to", static_cast<int64_t>(type)}});
  };
  Shape shape(std::max(x->rank() - 1, 1), 1);
  shape[0] = -1;
  Value* per_channel = rewriter.Constant(Tensor::Vector(shape), "per_channel");
  const auto parameter = [&](int index) {
    return rewriter.Emit("Reshape", {as(node.input(index), real), per_channel});
  };
  Value* epsilon = rewriter.Constant(MakeScalar(real, view.epsilon), "epsilon");
  Value* deviation = rewriter.Emit("Sqrt", {rewriter.Emit("Add", {parameter(4), epsilon})});
  Value* factor = rewriter.Emit("Div", {parameter(1), deviation});
  Value* bias = parameter(2);
  Value* shift = rewriter.Emit("Sub", {bias, rewriter.Emit("Mul", {parameter(3), factor})});
  Value* y = rewriter.Emit("Add", {rewriter.Emit("Mul", {as(x, real), factor}), shift});
  rewriter.Replace(node.output(), as(y, x->dtype()));
  return true;
}

}  // namespace foldc
