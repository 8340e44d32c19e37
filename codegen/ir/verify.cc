#include "codegen/ir/verify.h"

#include <algorithm>

#include "codegen/ir/paths.h"
#include "codegen/ir/print.h"
#include "codegen/ir/value.h"

namespace foldc {
namespace {

bool IsCondition(Expr expr) {
  return expr->type == DType::kBool || (expr->is_index() && expr->min >= 0 && expr->max <= 1);
}
bool IsIndex(Expr expr) { return expr->is_index(); }

bool IsWellTyped(const Pipeline& pipeline, Expr expr) {
  const Exprs& in = expr->operands;
  const auto all_are = [&](DType type) {
    return std::ranges::all_of(in, [&](Expr operand) { return operand->type == type; });
  };
  switch (expr->kind) {
    case ExprKind::kFormula:
      return true;
    case ExprKind::kSelect:
      return IsCondition(in[0]) && in[1]->type == expr->type && in[2]->type == expr->type;
    case ExprKind::kLoad:
      return all_are(kIndexType) && in.size() == pipeline.FieldOf(expr).shape.size() &&
             expr->type == ComputeType(pipeline.FieldOf(expr).dtype);
    case ExprKind::kOp:
      if (KeepsType(expr->op)) return all_are(expr->type);
      if (Compares(expr->op)) return all_are(in[0]->type);
      return expr->op >= Op::kConvert || std::ranges::all_of(in, IsCondition);
    default:
      return all_are(kIndexType);
  }
}

// The variables that the stage ranges over, and the results that its kernel provides.
Exprs BoundBy(const Stage& stage) {
  Exprs bound = stage.Variables();
  if (const auto* reduce = stage.If<ReduceStage>()) {
    for (const Reduction& reduction : reduce->reductions) bound.push_back(reduction.result);
  }
  if (const auto* product = stage.If<Contraction>())
    bound.insert(bound.end(), {product->result, product->next_result});
  if (const auto* attention = stage.If<Attention>())
    bound.insert(bound.end(), {attention->product, attention->result});
  if (const auto* greedy = stage.If<GreedyStage>()) bound.push_back(greedy->entry);
  return bound;
}

std::string_view FaultOfStore(const Pipeline& pipeline, StageId id, const Store& store) {
  const Field& field = pipeline.field(store.field);
  if (!field.writers.contains(id)) return "a field does not list it as a writer";
  if (field.is_constant() || field.role == Field::Role::kInput)
    return "it overwrites an input or a constant";
  if (pipeline.stage(id).Is<ConcatStage>()) return {};
  if (store.index.size() != field.shape.size() || !std::ranges::all_of(store.index, IsIndex) ||
      !store.guard->is_index())
    return "it stores at no index of the field";
  return store.value->type == ComputeType(field.dtype)
             ? ""
             : "it stores a value of another type than the field's";
}

// The scheduler orders stages by their fields, so this also keeps it from moving a reader of the
// past.
bool OverwritesWhatIsRead(const Pipeline& pipeline, StageId id, const Field& field,
                          const Paths& paths) {
  return field.overwrites &&
         std::ranges::any_of(pipeline.field(field.past).readers, [&](StageId reader) {
           return paths.AreTogether(reader, id) || paths.Follows(reader, id);
         });
}

std::string_view FaultOf(const Pipeline& pipeline, StageId id, const Paths& paths) {
  const Stage& stage = pipeline.stage(id);
  const Exprs bound = BoundBy(stage);
  for (const Expr part : Subexpressions(stage.Expressions())) {
    if (!IsWellTyped(pipeline, part)) return "an operand has the wrong type";
    if (part->kind == ExprKind::kVariable && std::ranges::count(bound, part) == 0)
      return "it uses a variable of another stage";
  }
  for (const FieldId read : stage.Reads()) {
    const Field& field = pipeline.field(read);
    if (!field.readers.contains(id)) return "a field does not list it as a reader";
    if (!field.is_temporary()) continue;
    // Parts of a concat are read while others are still to be written.
    if (field.writers.empty() || *field.writers.begin() >= id)
      return "it reads a temporary before that is written";
    if (!paths.AreTogether(*field.writers.begin(), id)) return "it reads a temporary across a jump";
  }
  for (const Store& store : stage.stores) {
    if (const std::string_view fault = FaultOfStore(pipeline, id, store); !fault.empty())
      return fault;
    if (OverwritesWhatIsRead(pipeline, id, pipeline.field(store.field), paths))
      return "it overwrites state whose old value is still to be read";
  }
  return {};
}

}  // namespace

absl::Status VerifyPipeline(const Pipeline& pipeline) {
  const Paths paths(pipeline);
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const std::string_view fault = FaultOf(pipeline, id, paths);
    if (!fault.empty())
      return absl::InternalError(absl::StrCat("foldc made a broken stage: ", fault, "\n",
                                              StageText(pipeline, pipeline.stage(id))));
  }
  return absl::OkStatus();
}

}  // namespace foldc
