#ifndef FOLDC_CODEGEN_SELECT_TILING_H_
#define FOLDC_CODEGEN_SELECT_TILING_H_

#include <vector>

#include "codegen/ir/pipeline.h"

namespace foldc {

// Cuts the space of some variables into tiles, numbered row-major.
class Tiling {
 public:
  // Outermost first. Tiles start as single points.
  explicit Tiling(ExprSpan variables);

  // Orders the variables as they lie in `field` when it is accessed at `index`.
  static Tiling AsInMemory(ExprSpan variables, const Field& field, ExprSpan index);

  const Exprs& variables() const { return variables_; }
  void SetTile(Expr variable, int64_t size);
  Dim num_tiles() const;

  // Row-major within the tile.
  std::vector<Point> PointsOf(Expr tile) const;

 private:
  Dims Counts() const;

  Exprs variables_;
  Shape tile_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_TILING_H_
