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
  for (auto& reduction : stage.reductions) visit(reduction.term);
  if (!stage.needed_terms.is_null()) visit(stage.needed_terms);
  if (stage.kind == Stage::Kind::kContraction) {
    visit(stage.contraction.a);
    visit(stage.contraction.b);
  }
  if (stage.kind == Stage::Kind::kAttention) {
    auto& attention = stage.attention;
    for (auto* expr : {&attention.query, &attention.keys, &attention.value, &attention.score}) {
      visit(*expr);
    }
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
          .shape = tensor.shape(),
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

Exprs Stage::Loads() const {
  Exprs roots;
  VisitExprs(*this, [&](Expr expr) { roots.push_back(expr); });
  return LoadsIn(roots);
}

void Stage::Absorb(const Stage& other) {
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

std::vector<FieldId> Pipeline::FieldsReadBy(const Stage& stage) const {
  std::vector<FieldId> read = stage.parts;
  for (const Expr load : stage.Loads()) read.push_back(IdOf(load));
  return read;
}

Stage Pipeline::Take(StageId id) {
  Stage stage = std::exchange(stages_[id], {});
  for (const FieldId read : FieldsReadBy(stage)) field(read).readers.erase(id);
  for (const Store& store : stage.stores) field(store.field).writers.erase(id);
  return stage;
}

void Pipeline::Put(StageId id, Stage stage) {
  for (const FieldId read : FieldsReadBy(stage)) field(read).readers.insert(id);
  for (const Store& store : stage.stores) field(store.field).writers.insert(id);
  stages_[id] = std::move(stage);
}

void Pipeline::InsertStages(std::vector<std::vector<Stage>> extra) {
  for (StageId id = 0; id < num_stages(); ++id) extra[id].push_back(Take(id));
  stages_.clear();
  for (std::vector<Stage>& stages : extra) {
    for (Stage& stage : stages) {
      if (stage.kind != Stage::Kind::kRemoved) AddStage(std::move(stage));
    }
  }
}

Expr Pipeline::Load(FieldId id, Exprs index) const {
  const Field& source = field(id);
  if (source.count() == 0 || InBounds(index, source.shape) == 0) return Zero(source.dtype);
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

Exprs AxesOf(IntSpan shape) { return Variables("a", shape); }

Stage PlainMap(const Pipeline& pipeline, FieldId field, Expr value) {
  const Exprs axes = AxesOf(pipeline.field(field).shape);
  return {.kind = Stage::Kind::kMap,
          .axes = axes,
          .stores = {{.field = field, .index = axes, .value = value}}};
}

bool IsPlainMap(const Pipeline& pipeline, const Stage& stage) {
  if (stage.kind != Stage::Kind::kMap || stage.stores.size() != 1) return false;
  const Store& store = stage.stores[0];
  return store.guard == 1 && store.index == stage.axes &&
         ExtentsOf(stage.axes) == pipeline.field(store.field).shape;
}

}  // namespace foldc
