#include "passes/simplify/passes.h"

namespace foldc {

absl::Span<const Pass> SimplifyPasses() { return {}; }

}  // namespace foldc
