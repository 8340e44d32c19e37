#include "codegen/ops/moves.h"

#include <algorithm>

namespace foldc {

void Moves::Set(FieldId target, Expr value) {
  const Dims& shape = builder_->field(target).shape;
  Add(shape, {.field = target, .index = AxesOf(shape), .value = value});
}

void Moves::Copy(FieldId target, FieldId source) {
  const Dims& shape = builder_->field(target).shape;
  if (target == source || Count(shape).Is(0)) return;
  const Exprs index = AxesOf(shape);
  Add(shape, {.field = target,
              .index = index,
              .value = builder_->Load(source, index),
              .carries_over = source});
}

void Moves::Put(FieldId target, int axis, Expr position, FieldId source) {
  Dims shape = builder_->field(target).shape;
  if (Count(shape).Is(0)) return;
  shape.erase(shape.begin() + axis);
  Exprs index = AxesOf(shape);
  const Expr value = builder_->Load(source, index);
  index.insert(index.begin() + axis, position);
  Add(std::move(shape), {.field = target, .index = std::move(index), .value = value});
}

void Moves::Add(Dims shape, Store store) {
  if (AreNumbers(shape)) {
    moves_.push_back({std::move(shape), std::move(store)});
  } else {
    builder_->Add({.work = MapStage{AxesOf(shape)}, .stores = {std::move(store)}});
  }
}

void Moves::Finish() && {
  constexpr size_t kMovesPerStage = 8;
  std::ranges::stable_sort(moves_, std::greater(),
                           [](const Move& move) { return Count(move.shape).Fixed(); });
  for (size_t first = 0; first < moves_.size(); first += kMovesPerStage) {
    AddStage(absl::MakeConstSpan(moves_).subspan(first, kMovesPerStage));
  }
}

// The largest comes first.
void Moves::AddStage(absl::Span<const Move> moves) {
  const Exprs axes = AxesOf({Count(moves[0].shape)});
  Stage stage{.work = MapStage{axes}};
  for (const auto& [shape, store] : moves) {
    Substitution flat(AxesOf(shape), Unflatten(axes[0], shape));
    stage.stores.push_back({.field = store.field,
                            .index = flat(store.index),
                            .value = flat(store.value),
                            .guard = Below(axes[0], Count(shape)),
                            .carries_over = store.carries_over});
  }
  builder_->Add(std::move(stage));
}

}  // namespace foldc
