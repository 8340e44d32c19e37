#include <algorithm>
#include <optional>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/cost.h"
#include "codegen/transform/fusion.h"
#include "codegen/transform/inline.h"

namespace foldc {
namespace {

// A work-item keeps a whole query and a whole result in registers.
constexpr int64_t kMaxHeadSize = 128;

bool IsSmall(Expr head) { return !head->is_free && ExtentOf(head).Fixed() <= kMaxHeadSize; }

// Follows the weights of a product back through a softmax and maps to another product.
class AttentionMatcher {
 public:
  AttentionMatcher(Pipeline& pipeline, const Stage& last)
      : pipeline_(pipeline), last_(last), fused_(last) {}

  std::optional<Stage> Match() && {
    const Contraction product = fused_.As<Contraction>();
    if (product.a->kind != ExprKind::kLoad || product.depth.size() != 1 ||
        product.result->type != DType::kFloat32) {
      return std::nullopt;
    }
    Exprs outer = product.batch;
    outer.insert(outer.end(), product.rows.begin(), product.rows.end());
    const Expr row = product.rows.empty() ? 0 : outer.back();
    if (!product.rows.empty()) outer.pop_back();
    auto& attention = fused_.work.emplace<Attention>();
    attention = {.batch = outer,
                 .row = row,
                 .key = product.depth[0],
                 .column = product.column,
                 .value = product.b,
                 .product = Placeholder("similarity", DType::kFloat32),
                 .result = product.result};

    weights_count_ = pipeline_.FieldOf(product.a).count();
    if (!TakeSoftmax(BeforeGuards(product.a)) || !TakeScores()) return std::nullopt;
    if (!IsSmall(attention.column) || !IsSmall(attention.depth) || !FitsOneKernel(fused_, {})) {
      pipeline_.Missed(last_, absl::StrCat("attention is one kernel only for heads of up to ",
                                           kMaxHeadSize, " and few operands"));
      return std::nullopt;
    }
    return std::move(fused_);
  }

 private:
  // The stage behind a load of the weights on their way, if nothing else needs them.
  const Stage* SoleSource(Expr load) const {
    const Field& field = pipeline_.FieldOf(load);
    if (!field.is_temporary() || field.readers.size() != 1 || field.writers.size() != 1 ||
        field.count() != weights_count_ || InBounds(load->operands, field.shape) != 1) {
      return nullptr;
    }
    const Stage& stage = pipeline_.stage(*field.writers.begin());
    return stage.stores.size() == 1 ? &stage : nullptr;
  }

  // Exporters round the softmax to half, or replace its NaNs by zeros.
  Expr BeforeGuards(Expr load) {
    const Stage* map = SoleSource(load);
    if (map == nullptr || !IsPlainMap(pipeline_, *map) || map->Loads().size() != 1) return load;
    const Expr weight = map->Loads()[0];
    Expr value = map->stores[0].value;
    if (weight->operands != map->stores[0].index || weight->type != value->type) return load;
    if (value->op == Op::kRoundToHalf) value = value->operands[0];
    const bool zeroes = value == Select(IsNan(weight), Zero(weight->type), weight);
    if (!zeroes && value != weight) return load;
    fused_.As<Attention>().zeroes_undefined_rows = zeroes;
    fused_.Absorb(*map);
    return pipeline_.Load(IdOf(weight), load->operands);
  }

  bool TakeSoftmax(Expr load) {
    const Stage* stage = SoleSource(load);
    const auto* softmax = stage == nullptr ? nullptr : stage->If<ReduceStage>();
    if (softmax == nullptr || !softmax->is_softmax || softmax->inner.size() != 1) return false;
    Attention& attention = fused_.As<Attention>();
    const Exprs& element = stage->stores[0].index;
    for (size_t axis = 0; axis < element.size(); ++axis) {
      const bool along_row = element[axis] == softmax->inner[0];
      if (along_row != (load->operands[axis] == attention.key)) return false;
    }
    attention.score = Substitution(element, load->operands)(softmax->reductions[0].term);
    fused_.Absorb(*stage);
    return true;
  }

  bool TakeScores() {
    Expr& score = fused_.As<Attention>().score;
    const Exprs loads = LoadsIn({score});
    for (const Expr load : loads) {
      const Stage* source = SoleSource(load);
      if (source != nullptr && source->Is<Contraction>()) return TakeProduct(*source, load);
    }
    for (const Expr load : loads) {
      const Stage* source = SoleSource(load);
      if (source == nullptr || !IsPlainMap(pipeline_, *source)) continue;
      score = Inlining(pipeline_, *source)(score);
      fused_.Absorb(*source);
      return CostOf(pipeline_, score).size < kMaxFusedSize / 4 && TakeScores();
    }
    return false;
  }

  bool TakeProduct(const Stage& stage, Expr load) {
    const Contraction& product = stage.As<Contraction>();
    const Store& store = stage.stores[0];
    const bool is_matmul =
        std::ranges::all_of(store.index, [](Expr index) { return index->operands.empty(); });
    if (!is_matmul || product.depth.size() != 1 || product.result->type != DType::kFloat32) {
      return false;
    }
    Attention& attention = fused_.As<Attention>();
    attention.depth = Variable("d", ExtentOf(product.depth[0]));
    Substitution at(store.index, load->operands);
    at.Bind(product.depth[0], attention.depth);
    at.Bind(product.result, attention.product);
    attention.query = at(product.a);
    attention.keys = at(product.b);
    attention.score = Substitution({load}, {at(store.value)})(attention.score);
    fused_.Absorb(stage);
    return !Mentions(attention.query, attention.key) &&
           (attention.row->is_constant() || !Mentions(attention.keys, attention.row));
  }

  Pipeline& pipeline_;
  const Stage& last_;
  Stage fused_;
  Dim weights_count_;
};

}  // namespace

void FuseAttention(Pipeline& pipeline) {
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    if (!pipeline.stage(id).Is<Contraction>()) continue;
    if (std::optional<Stage> fused = AttentionMatcher(pipeline, pipeline.stage(id)).Match()) {
      pipeline.Take(id);
      pipeline.Put(id, *std::move(fused));
    }
  }
  RemoveDeadStages(pipeline);
}

}  // namespace foldc
