// Constant folding: which nodes are evaluated, and which results are worth their bytes.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/ops/movement.h"
#include "folding_kernels/evaluator.h"
#include "folding_kernels/support/transpose.h"
#include "passes/fold/passes.h"
#include "passes/limits.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

// Folding each link of a longer chain of Concats would copy its start over and over.
constexpr int64_t kLargestInnerConcat = 16 << 10;

// Evaluations that came to nothing, so that a later visit need not repeat them.
struct Refusals {
  struct Refusal {
    std::vector<Value*> inputs;
    absl::Status status;
    int64_t output_bytes = 0;  // If it succeeded, but was over the budget.
  };
  absl::flat_hash_map<const Node*, Refusal> by_node;
};

bool AreConstant(ValueSpan values) {
  return std::ranges::all_of(
      values, [](const Value* value) { return value == nullptr || value->constant() != nullptr; });
}

bool IsFoldable(const Node& node) {
  return AreConstant(node.inputs()) &&
         (node.subgraphs().empty() || AreConstant(node.CapturedValues()));
}

// How many of the input's bytes folding `node` frees. Slices that divide a weight share the credit.
int64_t FreedShare(const Value& input, const Node& node) {
  constexpr size_t kMostSharers = 64;
  const auto bytes = static_cast<int64_t>(input.constant()->byte_size());
  const std::vector<Use>& uses = input.uses();
  if (uses.size() > std::max<size_t>(kMostSharers, node.num_inputs())) return 0;
  const bool is_divided = node.Is("Slice") || node.Is("Gather");
  const bool all_fold = std::ranges::all_of(uses, [&](const Use& use) {
    return use.node == &node ||
           (is_divided && use.node->Is(node.op().type) && IsFoldable(*use.node));
  });
  return all_fold ? CeilDiv(bytes, std::ssize(uses)) : 0;
}

int64_t FreedBytes(const Node& node) {
  absl::flat_hash_map<const Value*, int64_t> shares;
  int64_t freed = 0;
  for (const Value* input : node.inputs()) {
    if (input == nullptr) continue;
    const auto [share, is_new] = shares.try_emplace(input);
    if (is_new) share->second = FreedShare(*input, node);
    freed += share->second;
  }
  return freed;
}

// Of the outputs whose size is known.
int64_t ExpectedBytes(const Node& node) {
  int64_t bytes = 0;
  for (const Value* output : node.outputs()) {
    if (output == nullptr || !output->is_used()) continue;
    if (const std::optional<Shape> shape = output->type().StaticShape()) {
      bytes += std::min(static_cast<int64_t>(PayloadBytes(output->dtype(), Count(*shape))),
                        2 * kMaxFoldBytes);
    }
  }
  return bytes;
}

bool FitsBudget(const Node& node, int64_t output_bytes, Rewriter& rewriter) {
  const int64_t net = output_bytes - FreedBytes(node);
  if (net > LimitsOf(rewriter).broadcast_bytes &&
      (node.Is("Expand") || node.Is("Tile") || node.Is("ConstantOfShape"))) {
    return rewriter.Missed(node, "its result only repeats elements");
  }
  if (net > LimitsOf(rewriter).broadcast_bytes && node.Is("Transpose"))
    return rewriter.Missed(node,
                           "others read its weight too, and kernels can read it in any order");
  return rewriter.Afford(net) ||
         rewriter.Missed(node, absl::StrCat("folding it would add ", net, " bytes to the file"),
                         "raise --size-threshold");
}

bool IsQuantization(const Node& node, Rewriter& rewriter) {
  return node.op().type == "DequantizeLinear" ||
         (node.op().type == "QuantizeLinear" && LimitsOf(rewriter).keeps_quantizers);
}

absl::StatusOr<std::vector<Datum>> Evaluate(const Node& node) {
  if (node.Is("Transpose") && ReadTranspose(node).value_or(Ints()) == Ints{1, 0}) {
    if (const std::optional<Tensor> later = DeferredTranspose(*node.input(0)->constant())) {
      return std::vector<Datum>{*later};
    }
  }
  std::vector<Datum> inputs;
  inputs.reserve(node.num_inputs());
  for (const Value* input : node.inputs()) {
    inputs.push_back(input == nullptr ? Datum() : Datum(*input->constant()));
  }
  const EvaluationLimits limits = {
      .output_bytes = kMaxFoldBytes,
      .work = node.subgraphs().empty() ? kMaxFoldWork : kMaxControlFlowWork};
  FOLDC_ASSIGN_OR_RETURN(std::vector<Datum> results, EvaluateNode(node, inputs, limits));
  for (const Value* output : node.outputs()) {
    if (output != nullptr && output->is_used() && !results[output->output_index()].is_tensor()) {
      return Declined("its result is not a tensor, which no initializer can hold");
    }
  }
  return results;
}

bool Refuse(const Node& node, const absl::Status& status, Rewriter& rewriter) {
  if (!IsDeclined(status) && node.subgraphs().empty()) return rewriter.Fail(node, status);
  return rewriter.Missed(node, status.message(), RemedyOf(status));
}

int64_t ResultBytes(const Node& node, absl::Span<const Datum> results) {
  size_t bytes = 0;
  for (const Value* output : node.outputs()) {
    if (output != nullptr && output->is_used())
      bytes += results[output->output_index()].tensor().byte_size();
  }
  return static_cast<int64_t>(bytes);
}

bool HasOnlyTensorOutputs(const Node& node) {
  return std::ranges::all_of(node.outputs(), [](const Value* output) {
    return output == nullptr || !output->is_used() || output->type().is_tensor() ||
           output->type().kind == Type::Kind::kUnknown;
  });
}

}  // namespace

bool FoldConstants(Node& node, Rewriter& rewriter) {
  if (node.num_outputs() == 0 || !IsFoldable(node) || !HasOnlyTensorOutputs(node)) return false;
  if (node.Is("Identity")) {
    rewriter.Replace(node.output(), node.input(0));
    return true;
  }
  if (IsRandom(node)) return rewriter.Missed(node, "it draws random numbers");
  if (IsQuantization(node, rewriter))
    return rewriter.Missed(node, "quantised models keep their Q/DQ nodes");
  const int64_t expected_bytes = ExpectedBytes(node);
  if (expected_bytes > kLargestInnerConcat && IsInnerConcat(node, rewriter))
    return rewriter.Missed(node, "it folds with the Concat after it, once flatten_concats has run");
  if (!FitsBudget(node, expected_bytes, rewriter)) return false;

  auto& refusals = rewriter.State<Refusals>().by_node;
  if (const auto earlier = refusals.find(&node);
      earlier != refusals.end() && std::ranges::equal(earlier->second.inputs, node.inputs())) {
    if (!earlier->second.status.ok()) return Refuse(node, earlier->second.status, rewriter);
    if (!FitsBudget(node, earlier->second.output_bytes, rewriter)) return false;
  }
  absl::StatusOr<std::vector<Datum>> results = Evaluate(node);
  const int64_t bytes = results.ok() ? ResultBytes(node, *results) : 0;
  if (!results.ok() || !FitsBudget(node, bytes, rewriter)) {
    refusals[&node] = {{node.inputs().begin(), node.inputs().end()}, results.status(), bytes};
    return !results.ok() && Refuse(node, results.status(), rewriter);
  }
  for (Value* output : node.outputs()) {
    if (output == nullptr || !output->is_used()) continue;
    rewriter.Replace(
        output, rewriter.Constant((*results)[output->output_index()].tensor(), output->name()));
  }
  return true;
}

}  // namespace foldc
