#include <algorithm>

#include "compiler/base/status.h"
#include "compiler/ops/operands.h"
#include "folding_kernels/evaluator.h"
#include "passes/fold/passes.h"

namespace foldc {
namespace {

// Whether each input is a constant, or comes from constants through `feeders`, nearest first.
bool ReadsOnlyConstants(const Node& node, absl::Span<const std::string_view> feeders,
                        const Rewriter& rewriter) {
  return !rewriter.IsSkipped(node) && std::ranges::all_of(node.inputs(), [&](const Value* input) {
    if (input == nullptr || input->constant() != nullptr) return true;
    const Node* feeder = feeders.empty() ? nullptr : input->ProducedBy(feeders[0]);
    return feeder != nullptr && ReadsOnlyConstants(*feeder, feeders.subspan(1), rewriter);
  });
}

absl::StatusOr<Datum> Evaluate(const Value* value) {
  if (value == nullptr) return Datum();
  if (value->constant() != nullptr) return Datum(*value->constant());
  std::vector<Datum> inputs;
  for (const Value* input : value->producer()->inputs()) {
    FOLDC_ASSIGN_OR_RETURN(inputs.emplace_back(), Evaluate(input));
  }
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Datum> results,
                         EvaluateNode(*value->producer(), inputs));
  return results[0];
}

// Of the integers that only this concat reads.
int64_t FreedBytes(const Node& concat) {
  int64_t bytes = 0;
  for (const Value* part : concat.inputs()) {
    if (!part->has_one_use()) continue;
    const Value* source = part->constant() != nullptr ? part : part->producer()->input(0);
    if (source->has_one_use()) bytes += static_cast<int64_t>(source->constant()->byte_size());
  }
  return concat.output()->has_one_use() ? bytes : 0;
}

}  // namespace

// Quantize(Concat(Dequantize(constant), ...)) => constant. Integers stay integers.
bool FoldRequantizedConcat(Node& node, Rewriter& rewriter) {
  const Node* concat = node.input(0)->ProducedBy("Concat");
  if (concat == nullptr || !ReadsOnlyConstants(node, {"Concat", "DequantizeLinear"}, rewriter))
    return false;
  const absl::StatusOr<Datum> result = Evaluate(node.output());
  if (!result.ok()) return rewriter.Missed(node, result.status().message());
  if (!rewriter.Afford(static_cast<int64_t>(result->tensor().byte_size()) - FreedBytes(*concat))) {
    return rewriter.Missed(node, "other nodes read its parts too", "raise --size-threshold");
  }
  rewriter.Replace(node.output(), rewriter.Constant(result->tensor(), node.output()->name()));
  return true;
}

}  // namespace foldc
