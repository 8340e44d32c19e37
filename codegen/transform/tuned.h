#ifndef FOLDC_CODEGEN_TRANSFORM_TUNED_H_
#define FOLDC_CODEGEN_TRANSFORM_TUNED_H_

#include <algorithm>

#include "absl/strings/match.h"
#include "codegen/codegen.h"
#include "codegen/ir/index.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// A variant that was chosen for the GEMM in this form still holds, so a pass must leave it so.
inline bool IsTunedAsItIs(const Contraction& product, const TuningChoices& tuning) {
  const std::string sizes =
      absl::StrCat(" b", Typical(CountOf(product.batch)), " m", Typical(CountOf(product.rows)),
                   " n", Typical(ExtentOf(product.column)), " ");
  return std::ranges::any_of(tuning, [&](const auto& choice) {
    return absl::StrContains(choice.first, sizes) && !absl::StrContains(choice.first, "_bytes ");
  });
}

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_TUNED_H_
