#ifndef FOLDC_CODEGEN_IR_SEED_H_
#define FOLDC_CODEGEN_IR_SEED_H_

#include <string>
#include <string_view>

#include "codegen/ir/value.h"

namespace foldc {

// The parameter of each kernel that draws random numbers.
inline constexpr std::string_view kSeedName = "seed";

// What the caller has set, and each call advances.
inline Expr CallSeed() { return Formula(DType::kUint64, std::string(kSeedName), {}, 0); }

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_SEED_H_
