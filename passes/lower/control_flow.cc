// Control flow that depends on data, without jumps: everything runs, and Where keeps what counts.
// That is safe because no kernel can fault, whatever values it is given. What may not end, may be
// invalid or needs sizes checked on values that were not meant for it is left to jumps.
#include "compiler/ops/control_flow.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "compiler/tensor/elements.h"
#include "folding_kernels/evaluator.h"
#include "passes/fold/passes.h"
#include "passes/lower/passes.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

constexpr int64_t kMaxUnrolledNodes = 1 << 15;

bool HaveOneStaticShape(const Value& a, const Value& b) {
  const std::optional<Shape> shape = a.type().StaticShape();
  return a.type().is_tensor() && shape && shape == b.type().StaticShape();
}

// Whether it reads an index or a size, which may turn out a wrong one once a counter is a constant.
bool IsSteeredByIntegers(const Node& node) {
  if (IsElementwise(node) || IsAnyOf(node, "Identity If Loop")) return false;
  return std::ranges::any_of(node.inputs(), [](const Value* input) {
    return input != nullptr && input->constant() == nullptr && IsInteger(input->dtype()) &&
           BitsOf(input->dtype()) >= 32;
  });
}

bool IsInLoop(const Node& node) {
  const Node* parent = node.graph().parent();
  return parent != nullptr && (!parent->Is("If") || IsInLoop(*parent));
}

bool HasStaticShapes(ValueSpan values) {
  return std::ranges::all_of(
      values, [](const Value* value) { return value == nullptr || value->type().StaticShape(); });
}

// Whether the node's subgraphs may run although the model would not run them.
bool MaySpeculate(const Node& node) {
  // An inner Loop whose limit follows from this node's own iteration ends: unrolling decides it.
  absl::flat_hash_set<const Value*> decided;
  if (node.Is("Loop")) decided.insert(node.subgraph("body")->inputs()[0]);
  const auto is_known = [&](const Value* value) {
    return value == nullptr || value->constant() != nullptr || decided.contains(value);
  };
  const bool has_counter = node.Is("Loop") || IsInLoop(node);
  bool is_safe = !IsRandom(node);
  const auto visit = [&](const Node& inner) {
    is_safe = is_safe && (!inner.Is("Loop") || decided.contains(inner.input(0))) &&
              inner.num_outputs() > 0 && HasStaticShapes(inner.inputs()) &&
              HasStaticShapes(inner.outputs()) && !(has_counter && IsSteeredByIntegers(inner)) &&
              FaultOf(inner).ok();
    if (!inner.subgraphs().empty() || !std::ranges::all_of(inner.inputs(), is_known)) return;
    for (const Value* output : inner.outputs()) {
      if (output != nullptr) decided.insert(output);
    }
  };
  for (const Subgraph& subgraph : node.subgraphs()) ForEachNode(*subgraph.graph, visit);
  return is_safe;
}

Value* AsScalar(Value* value, Rewriter& rewriter) {
  if (value->rank() == 0) return value;
  return rewriter.Emit("Reshape", {value, rewriter.Constant(Tensor::Vector({}), "scalar")});
}

// Whatever the model's opset: Where is younger than If and Loop.
Value* Choose(Value* condition, Value* if_true, Value* if_false, Rewriter& rewriter) {
  return rewriter.Insert({.type = "Where", .opset = 16}, {condition, if_true, if_false}, {}, 1)
      .output();
}

}  // namespace

bool SelectBranches(Node& node, Rewriter& rewriter) {
  if (!MaySpeculate(node)) return false;
  const Graph& then_branch = *node.subgraph("then_branch");
  const Graph& else_branch = *node.subgraph("else_branch");
  for (int i = 0; i < node.num_outputs(); ++i) {
    if (!HaveOneStaticShape(*then_branch.outputs()[i], *else_branch.outputs()[i])) {
      return rewriter.Missed(node, "its branches do not give tensors of one known shape");
    }
  }
  Value* condition = AsScalar(node.input(0), rewriter);
  std::vector<Value*> results = rewriter.Inline(then_branch, {});
  const std::vector<Value*> others = rewriter.Inline(else_branch, {});
  for (int i = 0; i < node.num_outputs(); ++i)
    results[i] = Choose(condition, results[i], others[i], rewriter);
  ReplaceOutputs(node, results, rewriter);
  return true;
}

bool UnrollWithMasks(Node& node, Rewriter& rewriter) {
  const absl::StatusOr<LoopView> view = ReadLoop(node);
  const absl::StatusOr<int64_t> trips = Operands(node).KnownInt(0);
  if (!view.ok() || !trips.ok() || node.input(1) == nullptr || !MaySpeculate(node)) return false;
  const Graph& body = *view->body;
  int64_t size = view->num_carried + 1;
  ForEachNode(body, [&](const Node&) { ++size; });
  if (*trips > kMaxUnrolledNodes / size)
    return rewriter.Missed(node, "it may run too often to unroll");
  for (int i = 0; i < node.num_outputs(); ++i) {
    const bool is_static = i < view->num_carried
                               ? HaveOneStaticShape(*node.input(i + 2), *body.outputs()[i + 1])
                               : node.output(i) == nullptr || !node.output(i)->is_used();
    if (!is_static) return rewriter.Missed(node, "the shape of a result depends on when it stops");
  }
  const auto argument = [&](int index, const Tensor& scalar) {
    return rewriter.Constant(scalar.Reshaped(Shape(body.inputs()[index]->rank() == 1 ? 1 : 0, 1)),
                             "iteration");
  };
  Value* running = AsScalar(node.input(1), rewriter);
  std::vector<Value*> state(node.inputs().begin(), node.inputs().end());
  for (int64_t trip = 0; trip < *trips; ++trip) {
    state[0] = argument(0, Tensor::Scalar(trip));
    state[1] = argument(1, MakeScalar(DType::kBool, 1));
    const std::vector<Value*> results = rewriter.Inline(body, state);
    for (int i = 0; i < view->num_carried; ++i)
      state[i + 2] = Choose(running, results[i + 1], state[i + 2], rewriter);
    running = rewriter.Emit("And", {running, AsScalar(results[0], rewriter)});
  }
  ReplaceOutputs(node, ValueSpan(state).subspan(2), rewriter);
  return true;
}

}  // namespace foldc
