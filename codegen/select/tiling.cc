#include "codegen/select/tiling.h"

#include "codegen/ir/index.h"
#include "codegen/transform/layout.h"

namespace foldc {

Tiling::Tiling(ExprSpan variables)
    : variables_(WithoutConstants(variables)), tile_(variables_.size(), 1) {}

Tiling Tiling::AsInMemory(ExprSpan variables, const Field& field, ExprSpan index) {
  return Tiling(InMemoryOrder(field, index, variables));
}

void Tiling::SetTile(Expr variable, int64_t size) {
  for (size_t axis = 0; axis < variables_.size(); ++axis) {
    if (variables_[axis] == variable) tile_[axis] = size;
  }
}

Dims Tiling::Counts() const {
  Dims counts = ExtentsOf(variables_);
  for (size_t axis = 0; axis < counts.size(); ++axis)
    counts[axis] = CeilDiv(counts[axis], tile_[axis]);
  return counts;
}

Dim Tiling::num_tiles() const { return Count(Counts()); }

std::vector<Point> Tiling::PointsOf(Expr tile) const {
  const Exprs corner = Unflatten(tile, Counts());
  std::vector<Point> points;
  for (int64_t i = 0; i < Count(tile_); ++i) {
    Exprs index = Unflatten(i, DimsOf(tile_));
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = (corner[axis] * tile_[axis]) + index[axis];
    }
    points.push_back(
        {.at = Substitution(variables_, index), .inside = InBounds(index, ExtentsOf(variables_))});
  }
  return points;
}

}  // namespace foldc
