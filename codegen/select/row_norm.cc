#include "codegen/select/row_norm.h"

#include <algorithm>

#include "codegen/ir/factors.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/cost.h"

namespace foldc {
namespace {

// Every tile of columns repeats them.
constexpr int kMaxOperations = 24;

bool IsNorm(const Pipeline& pipeline, const Stage& stage) {
  const auto* reduce = stage.If<ReduceStage>();
  if (reduce == nullptr || !reduce->stores_along_inner || reduce->is_softmax ||
      reduce->inner.size() != 1 || !reduce->needed_terms.is_null() || stage.stores.size() != 1) {
    return false;
  }
  const auto is_sum = [](const Reduction& each) {
    return each.result->type == DType::kFloat32 &&
           each.combine(each.result, each.result)->op == Op::kAdd;
  };
  const Store& store = stage.stores[0];
  return std::ranges::all_of(reduce->reductions, is_sum) && store.guard == 1 &&
         std::ranges::all_of(store.index, [](Expr index) { return index->operands.empty(); }) &&
         WithoutConstants(store.index).size() == WithoutConstants(stage.Variables()).size() &&
         ExtentsOf(store.index) == pipeline.field(store.field).shape &&
         CostOf(pipeline, store.value).operations <= kMaxOperations;
}

// Whether all that stage `first` reads is still the same at stage `last`.
bool InputsLast(const Pipeline& pipeline, StageId first, StageId last) {
  return !pipeline.LearnsSizesBetween(first, last) &&
         std::ranges::all_of(pipeline.stage(first).Reads(), [&](FieldId id) {
           const std::set<StageId>& writers = pipeline.field(id).writers;
           return writers.lower_bound(first) == writers.upper_bound(last);
         });
}

}  // namespace

std::optional<RowNorm> RowNormBefore(const Pipeline& pipeline, StageId id) {
  const Stage& stage = pipeline.stage(id);
  const auto* product = stage.If<Contraction>();
  if (product == nullptr || product->a->kind != ExprKind::kLoad || product->depth.size() != 1 ||
      product->result->type != DType::kFloat32) {
    return std::nullopt;
  }
  const Expr load = product->a;
  const Expr depth = product->depth[0];
  const Field& field = pipeline.FieldOf(load);
  if (!field.is_temporary() || field.writers.size() != 1) return std::nullopt;
  RowNorm norm{.stage = *field.writers.begin()};
  const Stage& source = pipeline.stage(norm.stage);
  if (!IsNorm(pipeline, source) || InBounds(load->operands, field.shape) != 1 ||
      std::ranges::count(stage.Reads(), IdOf(load)) != 1 || Mentions(product->b, load) ||
      !InputsLast(pipeline, norm.stage, id) || !FitsOneKernel(source, stage)) {
    return std::nullopt;
  }
  const auto& reduce = source.As<ReduceStage>();
  const Store& store = source.stores[0];
  for (size_t axis = 0; axis < store.index.size(); ++axis) {
    const bool fits = store.index[axis] == reduce.inner[0]
                          ? load->operands[axis] == depth && field.shape[axis] == ExtentOf(depth)
                          : !Mentions(load->operands[axis], depth);
    if (!fits) return std::nullopt;
  }
  Substitution at(store.index, load->operands);
  norm.sums = reduce.reductions;
  for (Reduction& sum : norm.sums) sum.term = at(sum.term);
  norm.a = at(store.value);
  if (norm.sums.size() == 1) {
    const auto [rest, factor] =
        WithoutFactors(norm.a, [&](Expr each) { return !Mentions(each, depth); });
    if (!Mentions(rest, norm.sums[0].result))
      std::tie(norm.a, norm.factor) = std::pair(rest, factor);
  }
  return norm;
}

}  // namespace foldc
