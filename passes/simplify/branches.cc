// Pinned shapes can make one branch of an If invalid. Runtimes refuse to load such a model even if
// the branch is never taken, so it gives way to a valid one that fails when it runs.
#include <algorithm>
#include <vector>

#include "compiler/infer/infer.h"
#include "compiler/tensor/elements.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

bool SurelyFails(const Graph& branch) {
  return std::ranges::any_of(branch.Nodes(), [](const Node* node) {
    return absl::IsInvalidArgument(InferOutputs(*node).status());
  });
}

Value* Append(Graph& branch, std::string op, ValueSpan inputs, Attributes attributes = {}) {
  Node& node = branch.AddNode({.type = std::move(op), .opset = branch.parent()->opset()}, inputs);
  node.name = "branch_is_invalid_for_these_shapes";
  node.mutable_attributes() = std::move(attributes);
  Value* result = node.AddOutput(node.name);
  node.name += absl::StrCat("_", branch.name, "_", branch.num_nodes());
  return result;
}

// Each output gathers past the end of a tensor. The index comes from the condition, so that no
// runtime meets it while it folds constants.
void MakeTrap(Graph& branch, ValueSpan models, Rewriter& rewriter) {
  Value* flag = Append(branch, "Cast", {branch.parent()->input(0)},
                       {{"to", static_cast<int64_t>(DType::kInt64)}});
  Value* index =
      Append(branch, "Add", {flag, branch.AddConstant("one", Tensor::Scalar<int64_t>(1))});
  for (int i = 0; i < std::ssize(models); ++i) {
    const Value& model = *models[i];
    const Shape shape(1 + model.rank() - branch.parent()->input(0)->rank(), 1);
    Value* data = branch.AddConstant("zero", MakeScalar(model.dtype(), 0).Reshaped(shape));
    branch.mutable_output_port(i).declared = Type::OfTensor(model.dtype());
    rewriter.SetInput(branch.return_node(), i, Append(branch, "Gather", {data, index}));
  }
}

}  // namespace

bool ReplaceInvalidBranch(Node& node, Rewriter& rewriter) {
  constexpr int kBranchesMayDiffer = 11;  // The opset from which their shapes may.
  const int condition_rank = node.input(0)->rank();
  if (node.opset() < kBranchesMayDiffer || condition_rank < 0) return false;
  Graph* failing = node.subgraph("then_branch");
  Graph* other = node.subgraph("else_branch");
  if (!SurelyFails(*failing)) std::swap(failing, other);
  if (!SurelyFails(*failing) || SurelyFails(*other)) return false;
  const auto can_imitate = [&](const Value* model) {
    return IsNumeric(model->dtype()) && model->rank() >= condition_rank;
  };
  if (!std::ranges::all_of(other->outputs(), can_imitate)) return false;
  MakeTrap(*failing, other->outputs(), rewriter);
  rewriter.Changed(node);
  return true;
}

}  // namespace foldc
