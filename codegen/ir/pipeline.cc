#include "codegen/ir/pipeline.h"

#include <algorithm>
#include <utility>

#include "codegen/ir/codes.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"

namespace foldc {
namespace {

template <typename AnyStage, typename Visit>
void VisitExprs(AnyStage& stage, const Visit& visit) {
  if (auto* reduce = std::get_if<ReduceStage>(&stage.work)) {
    for (auto& reduction : reduce->reductions) visit(reduction.term);
    if (!reduce->needed_terms.is_null()) visit(reduce->needed_terms);
  } else if (auto* product = std::get_if<Contraction>(&stage.work)) {
    visit(product->a);
    visit(product->b);
  } else if (auto* attention = std::get_if<Attention>(&stage.work)) {
    for (auto* expr : {&attention->query, &attention->keys, &attention->value, &attention->score})
      visit(*expr);
  } else if (auto* greedy = std::get_if<GreedyStage>(&stage.work)) {
    for (auto* expr :
         {&greedy->limit, &greedy->is_eligible, &greedy->score, &greedy->conflict, &greedy->listed})
      visit(*expr);
  }
  for (auto& store : stage.stores) {
    if (!store.value.is_null()) visit(store.value);
    for (auto& index : store.index) visit(index);
    visit(store.guard);
  }
}

// The bits of each element in a byte of their own.
Tensor Unpacked(const Tensor& packed) {
  const int bits = BitsOf(packed.dtype());
  const std::byte* bytes = packed.bytes().data();
  std::vector<uint8_t> codes(packed.count());
  for (size_t i = 0; i < codes.size(); ++i) {
    codes[i] = (std::to_integer<unsigned>(bytes[i * bits / 8]) >> (i * bits % 8)) % (1U << bits);
  }
  return Tensor::Of<uint8_t>(packed.shape(), codes);
}

}  // namespace

Field ConstantField(Tensor tensor) {
  return {.dtype = tensor.dtype(),
          .shape = DimsOf(tensor.shape()),
          .role = Field::Role::kConstant,
          .constant = IsPacked(tensor.dtype()) ? Unpacked(tensor) : std::move(tensor)};
}

Store Point::Place(const Store& store) {
  return {.field = store.field,
          .index = at(store.index),
          .value = at(store.value),
          .guard = All({at(store.guard), inside}),
          .keeps_greatest = store.keeps_greatest};
}

void Stage::ForEachExpr(absl::FunctionRef<void(Expr&)> visit) { VisitExprs(*this, visit); }

Exprs Stage::Variables() const {
  std::vector<Exprs> groups;
  if (const auto* map = If<MapStage>()) groups = {map->axes};
  if (const auto* reduce = If<ReduceStage>()) groups = {reduce->axes, reduce->inner};
  if (const auto* product = If<Contraction>())
    groups = {product->batch, product->rows, {product->column}, product->depth};
  if (const auto* attention = If<Attention>())
    groups = {attention->batch,
              {attention->row, attention->column, attention->key, attention->depth}};
  if (const auto* greedy = If<GreedyStage>())
    groups = {greedy->axes, {greedy->candidate, greedy->pick, greedy->slot}};
  Exprs variables;
  for (const Exprs& group : groups) variables.insert(variables.end(), group.begin(), group.end());
  return variables;
}

Exprs Stage::Expressions() const {
  Exprs roots;
  VisitExprs(*this, [&](Expr expr) { roots.push_back(expr); });
  return roots;
}

Exprs Stage::Loads() const { return LoadsIn(Expressions()); }

std::vector<FieldId> Stage::RawReads() const {
  if (const auto* concat = If<ConcatStage>()) return concat->parts;
  if (const auto* flow = If<Flow>(); flow != nullptr && flow->read >= 0) return {flow->read};
  return {};
}

std::vector<FieldId> Stage::Reads() const {
  std::vector<FieldId> read = RawReads();
  for (const Expr load : Loads()) read.push_back(IdOf(load));
  return read;
}

void Stage::Absorb(const Stage& other) {
  multiplies_floats |= other.multiplies_floats;
  origins.insert(other.origins.begin(), other.origins.end());
  for (const std::string& op : other.operators) {
    if (std::ranges::find(operators, op) == operators.end()) operators.push_back(op);
  }
}

FieldId Pipeline::AddField(Field field) {
  fields_.push_back(std::move(field));
  return num_fields() - 1;
}

StageId Pipeline::AddStage(Stage stage) {
  stages_.emplace_back();
  Put(num_stages() - 1, std::move(stage));
  return num_stages() - 1;
}

std::vector<int> Pipeline::Blocks() const {
  std::vector<int> blocks;
  blocks.reserve(stages_.size());
  int flows = 0;
  for (const Stage& stage : stages_) {
    if (stage.Is<Flow>() && stage.As<Flow>().kind != Flow::Kind::kReadSizes) ++flows;
    blocks.push_back(flows);
  }
  return blocks;
}

bool Pipeline::LearnsSizesBetween(StageId first, StageId last) const {
  const auto next = flows_.upper_bound(first);
  return next != flows_.end() && *next < last;
}

void Pipeline::Require(Requirement requirement, StageId before, bool is_certain) {
  const auto next = flows_.lower_bound(before);
  std::vector<Requirement>& list = is_certain || next == flows_.begin()
                                       ? requirements_
                                       : stages_[*std::prev(next)].As<Flow>().requirements;
  list.push_back(std::move(requirement));
}

bool Pipeline::IsRaw(const Field& field) const {
  const auto copies = [&](StageId id) { return stage(id).Is<ConcatStage>(); };
  return std::ranges::any_of(field.readers, copies) || std::ranges::any_of(field.writers, copies);
}

bool Pipeline::Missed(const Stage& stage, std::string reason) {
  remarks_.push_back({.origins = stage.origins, .reason = std::move(reason)});
  return false;
}

std::vector<StageRemark> Pipeline::TakeRemarks(std::string_view pass) {
  for (StageRemark& remark : remarks_) remark.pass = pass;
  return std::exchange(remarks_, {});
}

Stage Pipeline::Take(StageId id) {
  Stage stage = std::exchange(stages_[id], {});
  flows_.erase(id);
  for (const FieldId read : stage.Reads()) field(read).readers.erase(id);
  for (const Store& store : stage.stores) field(store.field).writers.erase(id);
  return stage;
}

void Pipeline::Put(StageId id, Stage stage) {
  for (const FieldId read : stage.Reads()) field(read).readers.insert(id);
  for (const Store& store : stage.stores) field(store.field).writers.insert(id);
  if (stage.Is<Flow>()) flows_.insert(id);
  stages_[id] = std::move(stage);
}

void Pipeline::InsertStages(std::vector<std::vector<Stage>> extra) {
  for (StageId id = 0; id < num_stages(); ++id) extra[id].push_back(Take(id));
  stages_.clear();
  for (std::vector<Stage>& stages : extra) {
    for (Stage& stage : stages) {
      if (!stage.is_removed()) AddStage(std::move(stage));
    }
  }
}

Expr Pipeline::Load(FieldId id, Exprs index) const {
  const Field& source = field(id);
  if (source.count().Is(0) || InBounds(index, source.shape) == 0) return Zero(source.dtype);
  return ExprArena::Intern({.kind = ExprKind::kLoad,
                            .type = ComputeType(source.dtype),
                            .number = id,
                            .operands = std::move(index)});
}

Exprs LoadsIn(ExprSpan roots) {
  Exprs loads = Subexpressions(roots);
  std::erase_if(loads, [](Expr expr) { return expr->kind != ExprKind::kLoad; });
  return loads;
}

Expr ConvertedByte() { return Placeholder("element[0]", DType::kUint8); }

Exprs AxesOf(DimSpan shape) { return Variables("a", shape); }

Stage PlainMap(const Pipeline& pipeline, FieldId field, Expr value) {
  const Exprs axes = AxesOf(pipeline.field(field).shape);
  return {.work = MapStage{axes}, .stores = {{.field = field, .index = axes, .value = value}}};
}

bool IsPlainMap(const Pipeline& pipeline, const Stage& stage) {
  const auto* map = stage.If<MapStage>();
  if (map == nullptr || stage.stores.size() != 1) return false;
  const Store& store = stage.stores[0];
  return store.guard == 1 && store.index == map->axes &&
         ExtentsOf(map->axes) == pipeline.field(store.field).shape;
}

}  // namespace foldc
