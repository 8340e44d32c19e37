#include "codegen/transform/inline.h"

#include <algorithm>

#include "codegen/ir/factors.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/cost.h"
#include "codegen/transform/fusion.h"

namespace foldc {
namespace {

// A product reads its left operand once for every tile of columns, and its right for every tile of
// rows. Up to this many, recomputing a prologue costs less than a trip through memory.
constexpr int64_t kMaxPrologueReuse = 256;

Exprs LoadsOf(FieldId field, Exprs loads) {
  std::erase_if(loads, [&](Expr load) { return IdOf(load) != field; });
  return loads;
}

// Whether the stage is a plain map whose field exists only for its readers.
bool IsInlinable(const Pipeline& pipeline, const Stage& stage) {
  if (!IsPlainMap(pipeline, stage)) return false;
  const Field& field = pipeline.field(stage.stores[0].field);
  return field.is_temporary() && !pipeline.IsRaw(field);
}

void InlineEverywhere(Pipeline& pipeline, StageId id) {
  const Stage map = pipeline.Take(id);
  Substitution inlining = Inlining(pipeline, map);
  const std::set<StageId> readers = pipeline.field(map.stores[0].field).readers;
  for (const StageId reader : readers) {
    Stage stage = pipeline.Take(reader);
    stage.ForEachExpr([&](Expr& expr) { expr = inlining(expr); });
    Stage earlier{.origins = map.origins, .operators = map.operators};
    earlier.Absorb(stage);
    stage.origins = std::move(earlier.origins);
    stage.operators = std::move(earlier.operators);
    pipeline.Put(reader, std::move(stage));
  }
}

// How many elements of `field` the reader would compute, all repeats counted.
int64_t Evaluations(const Stage& reader, FieldId field) {
  const auto uses = [&](ExprSpan roots) { return std::ssize(LoadsOf(field, LoadsIn(roots))); };
  const auto all_uses = std::ssize(LoadsOf(field, reader.Loads()));
  if (const auto* map = reader.If<MapStage>()) return Typical(CountOf(map->axes)) * all_uses;
  if (const auto* reduce = reader.If<ReduceStage>())
    return Typical(CountOf(reduce->axes) * CountOf(reduce->inner)) * all_uses;
  const auto& product = reader.As<Contraction>();
  const int64_t batch = Typical(CountOf(product.batch));
  const int64_t rows = Typical(CountOf(product.rows));
  const int64_t columns = Typical(ExtentOf(product.column));
  const int64_t depth = Typical(CountOf(product.depth));
  int64_t total = uses({product.a}) * rows * depth * CeilDiv(columns, kMaxPrologueReuse);
  total += uses({product.b}) * columns * depth * CeilDiv(rows, kMaxPrologueReuse);
  for (const Store& store : reader.stores) total += uses({store.value}) * rows * columns;
  return total * batch;
}

// A map that puts parts together counts as computing each everywhere, but loads it only where it
// lies. That is worth it for requantising bytes.
bool RequantizesPartOf(const Field& part, const ElementCost& cost, const Stage& reader,
                       ExprSpan loads) {
  return IsByte(part.dtype) && cost.loads == 1 && cost.is_cheap() && reader.Is<MapStage>() &&
         loads.size() == 1 && InBounds(loads[0]->operands, part.shape) != 1;
}

// Attention applies such a factor to its scores instead.
bool ScalesKeys(const Stage& map, const Attention& attention) {
  const Store& store = map.stores[0];
  return attention.keys->kind == ExprKind::kLoad && IdOf(attention.keys) == store.field &&
         WithoutLiteralFactor(store.value).rest->kind == ExprKind::kLoad;
}

// A causal mask, for one. It compares the key with what attention reads once for a row.
bool IsMaskOfPositions(const Stage& map, const ElementCost& cost, const Attention& attention) {
  const Store& store = map.stores[0];
  const auto is_read_by = [&](ExprSpan roots) {
    return !LoadsOf(store.field, LoadsIn(roots)).empty();
  };
  return store.value->type == DType::kBool && cost.is_cheap() && !store.index.empty() &&
         !is_read_by({attention.query, attention.keys, attention.value}) &&
         std::ranges::none_of(map.Loads(),
                              [&](Expr load) { return Mentions(load, store.index.back()); });
}

// A remainder or a clamp by a free size has no range where that is 0, so its bounds tests would not
// stop a reader that reaches past the map's end.
bool IsSafeToInline(const Pipeline& pipeline, const Stage& map) {
  const FieldId id = map.stores[0].field;
  const Field& field = pipeline.field(id);
  const auto has_free_limit = [](Expr part) {
    return part->is_free && (part->kind == ExprKind::kOp ||
                             (part->kind == ExprKind::kModulo && part->operands.size() > 1) ||
                             (part->kind == ExprKind::kDivide && part->operands.size() > 1));
  };
  if (!field.is_free() ||
      std::ranges::none_of(Subexpressions({map.stores[0].value}), has_free_limit))
    return true;
  return std::ranges::all_of(field.readers, [&](StageId reader) {
    return std::ranges::all_of(LoadsOf(id, pipeline.stage(reader).Loads()), [&](Expr load) {
      return InBounds(load->operands, field.shape) == 1;
    });
  });
}

bool IsWorthInlining(Pipeline& pipeline, const Stage& map) {
  const FieldId id = map.stores[0].field;
  const Field& field = pipeline.field(id);
  const ElementCost cost = CostOf(pipeline, map.stores[0].value);
  // A dequantised weight stays small only if its readers do the dequantising.
  const bool free = cost.is_movement() || (cost.loads == 0 && cost.is_cheap());
  if (free && cost.size < kMaxFusedSize / 4 && cost.constant_loads <= 1) return true;
  return std::ranges::all_of(field.readers, [&](StageId reader_id) {
    const Stage& reader = pipeline.stage(reader_id);
    const Exprs loads = LoadsOf(id, reader.Loads());
    const auto stored = [&](std::string_view why) {
      return pipeline.Missed(map, absl::StrCat("its result is stored, since ", why));
    };
    if (!FitsOneKernel(map, reader) || std::ssize(loads) * cost.size > 2 * int64_t{kMaxFusedSize})
      return stored("a reader's kernel would grow too large");
    if (free || WidensForPools(pipeline, map)) return true;
    if (const auto* attention = reader.If<Attention>()) {
      return ScalesKeys(map, *attention) || IsMaskOfPositions(map, cost, *attention) ||
             stored("attention reads it many times");
    }
    if (reader.Is<GreedyStage>()) return stored("each pick reads it again");
    if (RequantizesPartOf(field, cost, reader, loads)) return true;
    if (Evaluations(reader, id) > field.typical_count())
      return stored("a reader would compute its elements more than once");
    if (field.readers.size() > 1)
      return (cost.is_cheap() && cost.loads <= 1) || stored("several kernels read it");
    const auto* reduce = reader.If<ReduceStage>();
    return reader.Is<MapStage>() || cost.is_cheap() ||
           (reduce != nullptr && reduce->reductions.size() == 1) ||
           stored("it costs too much for its reader's inner loop");
  });
}

}  // namespace

Substitution Inlining(const Pipeline& pipeline, const Stage& map) {
  Substitution inlining;
  inlining.OnLoad([&pipeline, axes = map.As<MapStage>().axes, store = map.stores[0]](Expr load) {
    if (IdOf(load) != store.field) return load;
    return Select(InBounds(load->operands, pipeline.field(store.field).shape),
                  Substitution(axes, load->operands)(store.value), Zero(load->type));
  });
  return inlining;
}

void InlineIntoReaders(Pipeline& pipeline) {
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const Stage& map = pipeline.stage(id);
    if (IsInlinable(pipeline, map) && IsSafeToInline(pipeline, map) &&
        IsWorthInlining(pipeline, map))
      InlineEverywhere(pipeline, id);
  }
  RemoveDeadStages(pipeline);
}

}  // namespace foldc
