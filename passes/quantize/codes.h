// Rounding a weight to integer codes and scales, a piece at a time.
#ifndef FOLDC_PASSES_QUANTIZE_CODES_H_
#define FOLDC_PASSES_QUANTIZE_CODES_H_

#include <string>

#include "compiler/tensor/tensor.h"

namespace foldc {

// A weight seen as [outer, depth, inner]. Up to `block` neighbours along the depth share a scale.
struct Grouping {
  int64_t outer = 1;
  int64_t depth = 1;
  int64_t inner = 1;
  int64_t block = 1;
};

struct Codes {
  Tensor codes;   // In the weight's shape.
  Tensor scales;  // In the weight's type: [outer, blocks, inner].
  double relative_error = 0;
};

// `type` is int8 or int4; zero stays zero. Declines if the weight holds an infinity or a NaN.
absl::StatusOr<Codes> RoundToCodes(const Tensor& weight, DType type, const Grouping& grouping,
                                   const std::string& spill_folder);

}  // namespace foldc

#endif  // FOLDC_PASSES_QUANTIZE_CODES_H_
