// foldc's own inference rules. They add what ONNX's library lacks: arithmetic on symbolic sizes,
// the elements of shape tensors, and operators that it has no schema for.
#ifndef FOLDC_COMPILER_INFER_RULES_H_
#define FOLDC_COMPILER_INFER_RULES_H_

#include <string_view>
#include <vector>

#include "compiler/base/status.h"
#include "compiler/infer/infer.h"
#include "compiler/ir/graph.h"

namespace foldc {

using Types = std::vector<Type>;

struct Rule {
  std::string_view ops;  // Between spaces; "com.microsoft.Gelu" outside the standard domain.
  // Improves `outputs`. It may decline, which leaves them as they are.
  absl::Status (*apply)(const Node& node, Types& outputs);
  // Whether `outputs` start out unknown rather than as the library infers them.
  bool stands_alone = false;
};

absl::Span<const Rule> ArithmeticRules();
absl::Span<const Rule> MovementRules();
absl::Span<const Rule> WindowRules();
absl::Span<const Rule> ControlFlowRules();

// Unknown for an omitted input.
const Type& InputType(const Node& node, int index);
std::optional<Dims> InputElements(const Node& node, int index);

// Nothing if a rank is unknown.
absl::StatusOr<std::optional<Dims>> BroadcastDims(const std::optional<Dims>& a,
                                                  const std::optional<Dims>& b);

// The rules of operators that others are defined by. `outputs[0]` has its element type already.
absl::Status InferPool(const Node& node, Types& outputs);
absl::Status InferMatMul(const Type& a, const Type& b, Type& output);

}  // namespace foldc

#endif  // FOLDC_COMPILER_INFER_RULES_H_
