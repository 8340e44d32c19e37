// What operators do to the size and the accuracy of the numbers that they read.
#ifndef FOLDC_COMPILER_PRECISION_ROLES_H_
#define FOLDC_COMPILER_PRECISION_ROLES_H_

#include <optional>
#include <vector>

#include "compiler/ir/graph.h"

namespace foldc::precision {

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
Role RoleOf(const Node& node);

inline bool IsProduct(const Node& node) { return RoleOf(node) == Role::kProduct; }
inline bool Selects(Role role) { return role == Role::kSelects || role == Role::kRectifies; }

// Whether the node tells numbers apart that differ in the last place.
bool Compares(const Node& node);

// The exponent of a Sqrt, of a Pow by one constant, or of a value's product with itself.
std::optional<double> ExponentOf(const Node& node);

// The constant that a Gather reads, transposed or not, as tied embeddings are. Else null.
const Tensor* TableOf(const Node& node);

// Whether such a node reads `value`, or what a few selections and casts make of it.
bool Reaches(const Value& value, bool (*is_wanted)(const Node&), int most_steps = 3);

// The values that a result of If, Loop or Scan, or an input of a body, is a copy of.
std::vector<const Value*> SourcesOf(const Value& value);

inline bool IsFloat32(const Value* value) {
  return value != nullptr && value->dtype() == DType::kFloat32;
}
inline bool IsVariable(const Value* value) {
  return value != nullptr && value->constant() == nullptr;
}

}  // namespace foldc::precision

#endif  // FOLDC_COMPILER_PRECISION_ROLES_H_
