// The ways to divide a product among tensor cores, and what each asks of the device.
#ifndef FOLDC_CODEGEN_SELECT_TENSOR_CORE_VARIANTS_H_
#define FOLDC_CODEGEN_SELECT_TENSOR_CORE_VARIANTS_H_

#include "codegen/select/ranking.h"

namespace foldc {

struct MmaVariant {
  std::string Name() const;
  int64_t threads() const { return 32 * warps_m * warps_n * slices; }
  int64_t warp_m() const { return block_m / warps_m; }
  int64_t warp_n() const { return block_n / warps_n; }
  int64_t Steps(const GemmProblem& problem) const {
    return CeilDiv(problem.k, chunks * problem.elements);
  }
  int64_t LocalBytes(int64_t steps) const;
  // How many steps' products may still be running when the next step begins. Each costs a stage.
  int64_t lag() const { return in_groups && stages >= (chunks == 8 ? 4 : 6) ? 1 : 0; }

  int64_t block_m;
  int64_t block_n;
  int64_t warps_m;
  int64_t warps_n;
  int64_t slices;  // Of the depth, each with warps of its own, summed at the end.
  int64_t chunks;  // In a row of a tile: the depth of a step.
  int64_t stages;  // Tiles in flight.
  bool in_groups;  // Four warps multiply together, straight from local memory: Hopper's wgmma.
};

std::vector<MmaVariant> MmaVariants(const GemmProblem& problem, const Target& target);
GroupLoad LoadOf(const MmaVariant& variant, const GemmProblem& problem, const CostModel& cost);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_TENSOR_CORE_VARIANTS_H_
