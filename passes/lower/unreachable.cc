// Code that is invalid, in a model that is valid for as long as it does not get there.
#include <algorithm>

#include "compiler/base/status.h"
#include "compiler/infer/infer.h"
#include "compiler/ops/definitions.h"
#include "compiler/ops/require.h"
#include "folding_kernels/evaluator.h"
#include "passes/fold/passes.h"
#include "passes/lower/passes.h"

namespace foldc {
namespace {

absl::Status FirstFault(const Graph& graph) {
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    const absl::Status fault = FaultOf(*node);
    if (fault.ok()) continue;
    return IsRequire(*node)
               ? fault
               : Invalid("it reaches ", node->Describe(), ", which cannot run: ", fault.message());
  }
  return absl::OkStatus();
}

// Folding has left it, perhaps because it fails.
absl::Status FaultOfConstants(const Node& node) {
  constexpr int64_t kLittle = 1 << 20;
  std::vector<Datum> inputs;
  for (const Value* input : node.inputs()) {
    if (input != nullptr && input->constant() == nullptr) return absl::OkStatus();
    inputs.push_back(input == nullptr ? Datum() : Datum(*input->constant()));
  }
  return EvaluateNode(node, inputs, {.output_bytes = kLittle, .work = kLittle}).status();
}

void EmitRequire(Value* condition, const absl::Status& fault, Rewriter& rewriter) {
  rewriter.Insert(RequireOp(), {condition}, {{"message", std::string(fault.message())}}, 0);
}

}  // namespace

absl::Status FaultOf(const Node& node) {
  if (IsRequire(node)) {
    return node.input(0)->ConstantInts() == Ints{0} ? Invalid(RequireMessage(node))
                                                    : absl::OkStatus();
  }
  absl::Status status = InferOutputs(node).status();
  if (status.ok() && node.subgraphs().empty()) status = FaultOfConstants(node);
  if (status.ok() && HasDefinition(node.op())) status = DefinitionOf(node).status();
  return absl::IsInvalidArgument(status) ? status : absl::OkStatus();
}

// If(c) whose else fails => Require(c), and the other branch.
bool RequireValidBranch(Node& node, Rewriter& rewriter) {
  const absl::Status then_fault = FirstFault(*node.subgraph("then_branch"));
  const absl::Status else_fault = FirstFault(*node.subgraph("else_branch"));
  if (then_fault.ok() && else_fault.ok()) return false;
  Value* condition = node.input(0);
  if (!else_fault.ok()) {
    EmitRequire(condition, else_fault, rewriter);
  } else {
    EmitRequire(rewriter.Emit("Not", {condition}), then_fault, rewriter);
  }
  const Graph& other = *node.subgraph(else_fault.ok() ? "else_branch" : "then_branch");
  ReplaceOutputs(node, rewriter.Inline(other, {}), rewriter);
  return true;
}

// A Loop whose body fails => Require(it has no turn), and a limit of 0.
bool RequireNoTurn(Node& node, Rewriter& rewriter) {
  Value* limit = node.input(0);
  if (limit != nullptr && limit->ConstantInts() == Ints{0}) return false;
  const absl::Status fault = FirstFault(*node.subgraph("body"));
  if (fault.ok()) return false;
  Value* zero = rewriter.Constant(Tensor::Scalar<int64_t>(0), "none");
  Value* runs = limit == nullptr
                    ? rewriter.Emit("Equal", {zero, zero})
                    : rewriter.Insert({.type = "Less", .opset = 13}, {zero, limit}, {}, 1).output();
  if (node.input(1) != nullptr) runs = rewriter.Emit("And", {runs, node.input(1)});
  EmitRequire(rewriter.Emit("Not", {runs}), fault, rewriter);
  rewriter.SetInput(node, 0, zero);
  return true;
}

void Discard(Node& node, Rewriter& rewriter) {
  // A node goes once it has an output, and nothing reads that.
  if (node.num_outputs() == 0) rewriter.Replace(node.AddOutput(""), node.input(0));
}

bool SettleRequirement(Node& node, Rewriter& rewriter) {
  if (!IsRequire(node) || node.input(0)->constant() == nullptr) return false;
  if (const absl::Status fault = FaultOf(node); !fault.ok()) return rewriter.Fail(node, fault);
  Discard(node, rewriter);
  return true;
}

}  // namespace foldc
