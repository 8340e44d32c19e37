#include "codegen/transform/split_rows.h"

#include <algorithm>
#include <bit>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

// A reshape that joined two axes left a variable that is divided again wherever it is used, and
// whose digits may lie far apart in memory. This gives each digit a variable of its own.
void SeparateDigits(Stage& stage) {
  Exprs& inner = stage.As<ReduceStage>().inner;
  for (const Expr part : Subexpressions(stage.Expressions())) {
    if (part->kind != ExprKind::kDivide) continue;
    const Dim base = DivisorOf(part);
    const Expr whole = part->operands[0];
    const auto place = std::ranges::find(inner, whole);
    if (place == inner.end()) continue;
    const std::optional<Dim> count = ExtentOf(whole).ExactlyDividedBy(base);
    if (!count) continue;
    const Expr high = Variable(whole->text + "h", *count);
    const Expr low = Variable(whole->text + "l", base);
    *place = low;
    inner.insert(place, high);
    Substitution digits({whole}, {(high * base) + low});
    stage.ForEachExpr([&](Expr& expr) { expr = digits(expr); });
    SeparateDigits(stage);
    return;
  }
}

class RowSplitter {
 public:
  RowSplitter(Pipeline& pipeline, const Stage& stage, Expr source)
      : pipeline_(pipeline),
        stage_(stage),
        reduce_(stage.As<ReduceStage>()),
        inner_(InMemoryOrder(pipeline.FieldOf(source), source->operands, reduce_.inner)),
        rows_(CountOf(reduce_.axes)),
        length_(CountOf(inner_)) {
    const std::optional<Expr> along =
        InnermostVariable(pipeline.FieldOf(source), source->operands, inner_);
    is_contiguous_ = along && Typical(ExtentOf(*along)) > kVector;
  }

  bool Pays(const Target& target) const {
    const int64_t phases = std::ssize(reduce_.reductions);
    const int64_t passes = phases + (reduce_.stores_along_inner ? 1 : 0);
    const int64_t rounds =
        passes * Typical(length_) / (target.max_team_size * (is_contiguous_ ? kVector : 1));
    const auto more_launches = static_cast<double>(phases + passes - 1);
    return Typical(rows_) * target.max_team_size < target.busy_items() &&
           static_cast<double>(rounds) * target.cost.lone_group.round_cycles >
               more_launches * target.cost.launch_cycles;
  }

  std::vector<Stage> Stages(const Target& target) {
    // Each work-item of a full device gets a few vectors.
    const int64_t wanted =
        Typical(rows_ * length_) * (is_contiguous_ ? 64 : 4) / target.busy_items();
    const auto size = static_cast<int64_t>(
        std::bit_ceil(std::max<uint64_t>(wanted, is_contiguous_ ? 1024 : 128)));
    std::vector<Stage> stages;
    for (const Reduction& reduction : reduce_.reductions) {
      const Expr part = Variable("part", CeilDiv(length_, size));
      const FieldId partial = NewField(reduction, {rows_, ExtentOf(part)});
      const Expr step = Variable("place", size);
      const Expr position = (part * size) + step;
      const Expr term =
          Substitution(inner_, Unflatten(position, ExtentsOf(inner_)))(known_(reduction.term));
      Exprs axes = reduce_.axes;
      axes.push_back(part);
      stages.push_back(Reducing(reduction, axes, step,
                                Select(Below(position, length_), term, reduction.identity)));
      stages.back().stores = {{partial, {Row(), part}, reduction.result}};
      stages.push_back(
          Reducing(reduction, reduce_.axes, part, pipeline_.Load(partial, {Row(), part})));
      if (&reduction == &reduce_.reductions.back() && !reduce_.stores_along_inner) break;
      const FieldId total = NewField(reduction, {rows_});
      stages.back().stores = {{total, {Row()}, reduction.result}};
      known_ = {};
      totals_.emplace_back(reduction.result, pipeline_.Load(total, {Row()}));
      for (const auto& [result, load] : totals_) known_.Bind(result, load);
    }
    if (reduce_.stores_along_inner) {
      Exprs axes = reduce_.axes;
      axes.insert(axes.end(), reduce_.inner.begin(), reduce_.inner.end());
      stages.push_back({.work = MapStage{axes}});
    }
    Point point{.at = known_};
    for (const Store& store : stage_.stores) stages.back().stores.push_back(point.Place(store));
    for (Stage& stage : stages) stage.Absorb(stage_);
    return stages;
  }

 private:
  static constexpr int64_t kVector = 4;

  static Stage Reducing(Reduction reduction, Exprs axes, Expr inner, Expr term) {
    reduction.term = term;
    return {.work =
                ReduceStage{.axes = std::move(axes), .inner = {inner}, .reductions = {reduction}}};
  }

  Expr Row() const { return Flatten(reduce_.axes, ExtentsOf(reduce_.axes)); }

  FieldId NewField(const Reduction& reduction, Dims shape) {
    const auto last = static_cast<int>(shape.size()) - 1;
    return pipeline_.AddField(
        {.dtype = reduction.result->type, .shape = std::move(shape), .inner_axis = last});
  }

  Pipeline& pipeline_;
  const Stage& stage_;
  const ReduceStage& reduce_;
  Exprs inner_;
  Dim rows_;
  Dim length_;
  bool is_contiguous_ = false;
  std::vector<std::pair<Expr, Expr>> totals_;
  Substitution known_;  // Puts those in the place of the results.
};

}  // namespace

void SplitLongRows(Pipeline& pipeline, const Target& target) {
  std::vector<std::vector<Stage>> replacements(pipeline.num_stages());
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const auto* reduce = pipeline.stage(id).If<ReduceStage>();
    if (reduce == nullptr || !reduce->needed_terms.is_null()) continue;
    Stage stage = pipeline.stage(id);
    SeparateDigits(stage);
    const Expr source = MainLoad(pipeline, LoadsIn({stage.As<ReduceStage>().reductions[0].term}));
    if (source.is_null()) continue;
    RowSplitter splitter(pipeline, stage, source);
    if (!splitter.Pays(target)) continue;
    replacements[id] = splitter.Stages(target);
    pipeline.Take(id);
  }
  pipeline.InsertStages(std::move(replacements));
}

}  // namespace foldc
