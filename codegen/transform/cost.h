#ifndef FOLDC_CODEGEN_TRANSFORM_COST_H_
#define FOLDC_CODEGEN_TRANSFORM_COST_H_

#include "codegen/ir/pipeline.h"

namespace foldc {

// What computing one element takes.
struct ElementCost {
  // At most one load and index arithmetic.
  bool is_movement() const { return operations == 0 && loads + constant_loads <= 1; }
  // Little enough to repeat in every reader.
  bool is_cheap() const { return operations <= 14 && instructions <= 72 && loads <= 2; }

  int loads = 0;
  int constant_loads = 0;
  int operations = 0;
  int instructions = 0;
  int size = 0;  // Distinct subexpressions, index arithmetic included.
};

ElementCost CostOf(const Pipeline& pipeline, Expr value);

// Fusion stops growing an expression here, which bounds both recursion and build time.
inline constexpr int kMaxFusedSize = 600;
// And here, so that a kernel's arguments fit every device's limit.
inline constexpr int kMaxFusedFields = 24;

// Whether one kernel may do the work of both stages.
bool FitsOneKernel(const Stage& first, const Stage& second);

// Whether a stage stays a kernel whatever its readers are.
bool IsAnchor(const Pipeline& pipeline, const Stage& stage);

// Whether the stage only dequantises bytes for windows and reductions, which had better read the
// bytes.
bool WidensForPools(const Pipeline& pipeline, const Stage& stage);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_COST_H_
