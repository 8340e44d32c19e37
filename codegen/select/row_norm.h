// A norm of a few rows is a launch for next to no work. The GEMM that reads them does it instead.
#ifndef FOLDC_CODEGEN_SELECT_ROW_NORM_H_
#define FOLDC_CODEGEN_SELECT_ROW_NORM_H_

#include <optional>

#include "codegen/ir/pipeline.h"

namespace foldc {

// In terms of the GEMM's variables.
struct RowNorm {
  StageId stage = 0;
  std::vector<Reduction> sums;  // Over the depth.
  Expr a;                       // In place of the GEMM's.
  // If not null, only this needs the one sum. So that is taken alongside the product, and this then
  // multiplies the result.
  Expr factor;
};

// Of the stage whose rows the GEMM `id` takes as its left operand, if it can compute them itself.
std::optional<RowNorm> RowNormBefore(const Pipeline& pipeline, StageId id);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_ROW_NORM_H_
