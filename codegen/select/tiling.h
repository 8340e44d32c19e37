#ifndef FOLDC_CODEGEN_SELECT_TILING_H_
#define FOLDC_CODEGEN_SELECT_TILING_H_

#include <vector>

#include "codegen/pipeline.h"

namespace foldc {

// One of the points that a work-item handles.
struct Point {
  Store Place(const Store& store);

  Substitution at;
  Expr inside = 1;  // A ragged tile reaches past the end.
};

// Cuts the space of some variables into tiles, numbered row-major.
class Tiling {
 public:
  // Outermost first. Tiles start as single points.
  explicit Tiling(ExprSpan variables);

  // Orders the variables as they lie in `field` when it is accessed at `index`.
  static Tiling AsInMemory(ExprSpan variables, const Field& field, ExprSpan index);

  const Exprs& variables() const { return variables_; }
  void SetTile(Expr variable, int64_t size);
  int64_t num_tiles() const;

  // Row-major within the tile.
  std::vector<Point> PointsOf(Expr tile) const;

 private:
  Shape Counts() const;

  Exprs variables_;
  Shape tile_;
};

// The largest power of two, up to `limit`, that divides `size`.
int64_t PowerOfTwoDividing(int64_t size, int64_t limit);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_TILING_H_
