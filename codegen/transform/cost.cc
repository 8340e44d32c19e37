#include "codegen/transform/cost.h"

#include <algorithm>

#include "codegen/ir/value.h"

namespace foldc {

ElementCost CostOf(const Pipeline& pipeline, Expr value) {
  ElementCost cost;
  for (const Expr part : Subexpressions({value})) {
    ++cost.size;
    if (part->kind == ExprKind::kLoad) {
      ++(pipeline.FieldOf(part).is_constant() ? cost.constant_loads : cost.loads);
    } else if (part->is_index() ? part->kind == ExprKind::kSelect : part->computes()) {
      // An index that is selected, as by a reflection, costs a reader its vectors.
      ++cost.operations;
      cost.instructions += InstructionsOf(part);
    }
  }
  return cost;
}

bool FitsOneKernel(const Stage& first, const Stage& second) {
  std::set<FieldId> fields;
  Exprs roots;
  for (const Stage* stage : {&first, &second}) {
    for (const Expr load : stage->Loads()) {
      fields.insert(IdOf(load));
      roots.push_back(load);
    }
    for (const Store& store : stage->stores) {
      fields.insert(store.field);
      roots.insert(roots.end(), store.index.begin(), store.index.end());
      if (!store.value.is_null()) roots.push_back(store.value);
    }
  }
  return fields.size() <= kMaxFusedFields && Subexpressions(roots).size() <= kMaxFusedSize;
}

bool IsAnchor(const Pipeline& pipeline, const Stage& stage) {
  if (!IsPlainMap(pipeline, stage)) return true;
  const ElementCost cost = CostOf(pipeline, stage.stores[0].value);
  return cost.operations > 0 && !cost.is_cheap();
}

bool WidensForPools(const Pipeline& pipeline, const Stage& stage) {
  if (!IsPlainMap(pipeline, stage)) return false;
  const Field& wide = pipeline.field(stage.stores[0].field);
  const auto is_bytes = [&](Expr load) {
    return !pipeline.FieldOf(load).is_constant() && IsByte(pipeline.FieldOf(load).dtype);
  };
  const auto pools = [&](StageId id) {
    const Stage& reader = pipeline.stage(id);
    const auto taps = std::ranges::count(reader.Loads(), stage.stores[0].field, IdOf);
    return reader.Is<ReduceStage>() || (reader.Is<MapStage>() && taps > 2);
  };
  if (!wide.is_temporary() || !IsFloat(wide.dtype) || !std::ranges::all_of(wide.readers, pools))
    return false;
  const ElementCost cost = CostOf(pipeline, stage.stores[0].value);
  return cost.loads == 1 && cost.operations <= 4 && std::ranges::any_of(stage.Loads(), is_bytes);
}

}  // namespace foldc
