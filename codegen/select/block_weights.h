#ifndef FOLDC_CODEGEN_SELECT_BLOCK_WEIGHTS_H_
#define FOLDC_CODEGEN_SELECT_BLOCK_WEIGHTS_H_

#include <optional>

#include "codegen/ir/expr.h"

namespace foldc {

// Weights of the form (code - `middle` - `zero`) * `scale`, whose codes of 2 or 4 bits fill words
// along the depth. A kernel can sum over codes, and scale once a block.
struct BlockWeights {
  int64_t per_word() const { return 32 / bits; }

  Expr word;
  int64_t bits = 0;
  bool is_signed = false;  // Flipping a code's top bit then makes it unsigned.
  int64_t middle = 0;
  Expr zero;  // Null for 0.
  Expr scale;
  int64_t block = 0;  // For so many depths, `zero` and `scale` stay the same.
};

// With a block of at most `longest`, or of one word.
std::optional<BlockWeights> AsBlockWeights(Expr weight, Expr depth, int64_t longest);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_BLOCK_WEIGHTS_H_
