#include "codegen/ops/precision_marks.h"

#include <algorithm>

#include "codegen/ir/value.h"
#include "passes/precision/roles.h"
#include "passes/precision/rounding.h"

namespace foldc {
namespace {

// Moving this many floats takes a small part of a launch.
constexpr int64_t kFewElements = 1024;

using precision::IsProduct;

}  // namespace

PrecisionMarks::PrecisionMarks(const Graph& graph, const PrecisionPlan* plan)
    : plan_(plan), rounded_(ValuesToRound(graph)) {}

bool PrecisionMarks::IsWorthRounding(const Value& value) const {
  if (plan_ == nullptr || !plan_->MayBeHalf(value)) return false;
  const std::optional<Shape> shape = value.type().StaticShape();
  if (!shape || Count(*shape) > kFewElements) return true;
  // Tensor cores copy halves fastest, and a part of a concat is held as the whole is.
  return std::ranges::any_of(value.uses(), [&](const Use& use) {
    return use.node->Is("Concat") || (IsProduct(*use.node) && !plan_->ReadsFloats(*use.node));
  });
}

void PrecisionMarks::Mark(const Node& node, absl::Span<const FieldId> outputs, FieldId first_field,
                          StageId first_stage, Pipeline& pipeline) const {
  bool all_tolerate = true;
  absl::flat_hash_set<FieldId> to_round;
  for (int i = 0; i < node.num_outputs(); ++i) {
    if (outputs[i] < 0 || !IsFloat(node.output(i)->dtype())) continue;
    all_tolerate &= pipeline.field(outputs[i]).tolerates_rounding =
        IsWorthRounding(*node.output(i));
    if (rounded_.contains(node.output(i))) to_round.insert(outputs[i]);
  }
  const bool reads_floats = plan_ != nullptr && plan_->ReadsFloats(node);
  // What a builder keeps between its own stages is as exact as its inputs and results.
  for (FieldId id = first_field; id < pipeline.num_fields(); ++id) {
    pipeline.field(id).tolerates_rounding = plan_ != nullptr && all_tolerate && !reads_floats;
  }
  const bool multiplies_floats = reads_floats && IsProduct(node);
  if (!multiplies_floats && to_round.empty()) return;
  for (StageId id = first_stage; id < pipeline.num_stages(); ++id) {
    Stage stage = pipeline.Take(id);
    stage.multiplies_floats = multiplies_floats;
    for (Store& store : stage.stores) {
      if (!to_round.contains(store.field) || store.value.is_null()) continue;
      store.value = Convert(store.value, pipeline.field(store.field).dtype);
    }
    pipeline.Put(id, std::move(stage));
  }
}

}  // namespace foldc
