// The ways to divide a GEMM into tiles in local memory, and what each asks of the device.
#ifndef FOLDC_CODEGEN_SELECT_TILED_VARIANTS_H_
#define FOLDC_CODEGEN_SELECT_TILED_VARIANTS_H_

#include "codegen/select/ranking.h"

namespace foldc {

struct TiledVariant {
  static constexpr int64_t kLanes = 4;

  std::string Name() const {
    return absl::StrCat(block_m, "x", block_n, "x", depth(), " each ", tile_m, "x", tile_n,
                        " slices ", slices);
  }
  int64_t depth() const { return slices * slice_depth; }
  int64_t threads() const { return block_m / tile_m * (block_n / tile_n) * slices; }
  int64_t LocalBytes() const {
    const int64_t tiles = 2 * depth() * (block_m + kLanes + block_n);
    return 4 * std::max(tiles, slices > 1 ? slices * block_m * block_n : 0);
  }
  // Vectors that each thread fetches in a step.
  int64_t Fetches() const {
    return CeilDiv(block_m * depth() / kLanes, threads()) +
           CeilDiv(block_n * depth() / kLanes, threads());
  }

  int64_t block_m;
  int64_t block_n;
  int64_t tile_m;
  int64_t tile_n;
  int64_t slices;  // Of the depth, summed at the end: more threads for a small product.
  int64_t slice_depth;
};

std::vector<TiledVariant> TiledVariants(const GemmProblem& problem, const Target& target);
GroupLoad LoadOf(const TiledVariant& variant, const GemmProblem& problem, const CostModel& cost);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_TILED_VARIANTS_H_
