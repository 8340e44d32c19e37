#ifndef FOLDC_CODEGEN_SELECT_KEY_LIMIT_H_
#define FOLDC_CODEGEN_SELECT_KEY_LIMIT_H_

#include "codegen/ir/pipeline.h"

namespace foldc {

// A row sees only its first `limit` keys, and those have `score`.
struct LimitedScore {
  Expr limit;  // An index.
  Expr score;
};

// Takes a causal mask out of the scores. Without one, the limit is the number of keys.
LimitedScore WithoutKeyLimit(const Attention& attention);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_KEY_LIMIT_H_
