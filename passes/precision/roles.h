// Questions that the choice of precision asks of nodes.
#ifndef FOLDC_PASSES_PRECISION_ROLES_H_
#define FOLDC_PASSES_PRECISION_ROLES_H_

#include <optional>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/ops/role.h"

namespace foldc::precision {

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

#endif  // FOLDC_PASSES_PRECISION_ROLES_H_
