#ifndef FOLDC_COMPILER_OPS_ROLE_H_
#define FOLDC_COMPILER_OPS_ROLE_H_

#include <cstdint>

namespace foldc {

// What an operator does to the size and the accuracy of the numbers that it reads.
enum class Role : uint8_t {
  kBlends,     // Gives numbers of the size that it reads: Resize, AveragePool.
  kSelects,    // Gives some of the numbers that it reads, signs aside: Transpose, Where, MaxPool.
  kRectifies,  // Relu and Clip, which both select and activate.
  kActivates,  // Bends, and stays unbounded: Gelu.
  kBounds,     // Gives modest numbers, whatever it reads: Sigmoid, Log, Softmax, normalisations.
  kAdds,
  kMultiplies,
  kDivides,  // Reciprocal too.
  kRaises,   // Pow and Sqrt.
  kGrows,    // Exp.
  kSums,
  kAverages,
  kProduct,  // A layer with weights, or another sum of products.
  kCasts,
  kIgnores,  // Reads no elements, or none that rounding would change: Shape, IsNaN.
  kBranches,
  kUnknown,
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_ROLE_H_
