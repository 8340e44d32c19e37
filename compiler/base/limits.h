// What foldc refuses or leaves alone, as docs/limits.md lists it.
#ifndef FOLDC_COMPILER_BASE_LIMITS_H_
#define FOLDC_COMPILER_BASE_LIMITS_H_

#include <cstdint>

namespace foldc {

inline constexpr int64_t kMaxNodes = 1'000'000;   // Also once functions are inlined.
inline constexpr int64_t kMaxValues = 2'000'000;  // Inputs, initializers and node outputs.
inline constexpr int kMaxNesting = 32;            // Of subgraphs, of function calls and of types.
inline constexpr int kMaxFunctions = 10'000;
inline constexpr int kMaxRank = 64;
inline constexpr int kMaxAttributes = 1024;  // Of one node; also opset imports of one model.

inline constexpr int64_t kMaxFoldBytes = int64_t{4} << 30;        // Of one folded tensor.
inline constexpr int64_t kMaxFoldWork = int64_t{1} << 34;         // Of one node, in multiply-adds.
inline constexpr int64_t kMaxControlFlowWork = int64_t{1} << 28;  // Of one If, Loop or Scan.
inline constexpr int64_t kMaxKnownElements = 64;  // Of a tensor that inference follows.

}  // namespace foldc

#endif  // FOLDC_COMPILER_BASE_LIMITS_H_
