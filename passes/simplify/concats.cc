// Rewrites of a Concat's list of inputs.
#include <algorithm>
#include <vector>

#include "compiler/base/status.h"
#include "compiler/ops/movement.h"
#include "passes/simplify/build.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

// As written unless the rank is known: comparing two of them needs no look at the inputs.
int64_t AxisOf(const Node& concat, int rank) {
  const int64_t axis = concat.attributes().Int("axis", 0);
  return axis < 0 && rank > 0 ? axis + rank : axis;
}

bool IsEmptyAlong(const Value& part, int64_t axis) {
  // Some exporters write shape [0] for an empty part of any rank.
  return part.type().dim(part.rank() == 1 ? 0 : axis).Is(0);
}

// Whether `inner` is a Concat that only feeds one place in the Concat `outer`, along the same axis.
bool NestsIn(const Node* inner, const Node& outer, const Rewriter& rewriter) {
  if (inner == nullptr || !inner->Is("Concat") || !outer.Is("Concat")) return false;
  const int rank = inner->output()->rank();
  return inner->output()->has_one_use() && &inner->graph() == &outer.graph() &&
         AxisOf(*inner, rank) == AxisOf(outer, rank) && !rewriter.IsSkipped(*inner) &&
         !rewriter.IsSkipped(outer);
}

// The parts as one constant; null if that would grow the file too much.
Value* Joined(ValueSpan parts, int64_t axis, Rewriter& rewriter) {
  std::vector<Tensor> tensors;
  int64_t added_bytes = 0;
  for (const Value* part : parts) {
    tensors.push_back(*part->constant());
    added_bytes += BytesLeftBehind(*part);
  }
  if (!rewriter.Afford(added_bytes)) return nullptr;
  std::optional<Tensor> joined = Compute("Concat", tensors, {{"axis", axis}});
  return joined ? rewriter.Constant(*std::move(joined), parts.front()->name()) : nullptr;
}

}  // namespace

bool ConvertConcatV2(Node& node, Rewriter& rewriter) {
  if (!IsConcatV2(node) || node.num_inputs() < 2 || node.num_outputs() != 1) return false;
  const ValueSpan parts = node.inputs().first(node.num_inputs() - 1);
  const std::optional<Ints> axis =
      node.inputs().back() == nullptr ? std::nullopt : node.inputs().back()->ConstantInts();
  if (!axis || axis->size() != 1) {
    return rewriter.Missed(node, "its axis is not a constant",
                           "give the input that it comes from with --input-value");
  }
  const auto view = ReadConcat(node);
  if (!view.ok() && !IsDeclined(view.status())) return rewriter.Fail(node, view.status());
  if (!view.ok() && axis->front() < 0 && rewriter.model().OpsetOf() < 11) {
    return rewriter.Missed(node, "its axis is negative and its rank is unknown");
  }
  const int64_t position = view.ok() ? view->axis : axis->front();
  return ReplaceNode(node, rewriter.Emit("Concat", parts, {{"axis", position}}), rewriter);
}

bool RemoveEmptyConcatInputs(Node& node, Rewriter& rewriter) {
  const int64_t axis = AxisOf(node, -1);
  std::vector<Value*> kept;
  std::ranges::copy_if(node.inputs(), std::back_inserter(kept),
                       [&](const Value* part) { return !IsEmptyAlong(*part, axis); });
  if (kept.empty()) kept.push_back(*std::ranges::max_element(node.inputs(), {}, &Value::rank));
  if (kept.size() == node.inputs().size()) return false;
  rewriter.SetInputs(node, kept);
  return true;
}

bool IsInnerConcat(const Node& node, const Rewriter& rewriter) {
  return node.Is("Concat") && node.output()->has_one_use() &&
         NestsIn(&node, *node.output()->uses().front().node, rewriter);
}

bool FlattenConcats(Node& node, Rewriter& rewriter) {
  // Only the outermost collects the parts: level by level, a deep nest would take quadratic time.
  if (IsInnerConcat(node, rewriter)) return false;
  std::vector<Value*> parts;
  std::vector<Value*> pending(node.inputs().rbegin(), node.inputs().rend());
  bool found = false;
  while (!pending.empty()) {
    Value* part = pending.back();
    pending.pop_back();
    if (const Node* inner = part->producer(); NestsIn(inner, node, rewriter)) {
      pending.insert(pending.end(), inner->inputs().rbegin(), inner->inputs().rend());
      found = true;
    } else {
      parts.push_back(part);
    }
  }
  if (found) rewriter.SetInputs(node, parts);
  return found;
}

bool MergeConcatConstants(Node& node, Rewriter& rewriter) {
  const auto is_live = [](const Value* part) { return part->constant() == nullptr; };
  const ValueSpan inputs = node.inputs();
  if (std::ranges::none_of(inputs, is_live)) return false;  // That is for folding to decide.
  std::vector<Value*> parts;
  for (ValueSpan rest = inputs; !rest.empty();) {
    const size_t constants = std::ranges::find_if(rest, is_live) - rest.begin();
    const ValueSpan run = rest.first(std::max<size_t>(constants, 1));
    if (Value* joined = run.size() > 1 ? Joined(run, AxisOf(node, -1), rewriter) : nullptr) {
      parts.push_back(joined);
    } else {
      parts.insert(parts.end(), run.begin(), run.end());
    }
    rest.remove_prefix(run.size());
  }
  if (parts.size() == inputs.size()) return false;
  rewriter.SetInputs(node, parts);
  return true;
}

}  // namespace foldc
