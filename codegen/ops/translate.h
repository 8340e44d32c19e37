#ifndef FOLDC_CODEGEN_OPS_TRANSLATE_H_
#define FOLDC_CODEGEN_OPS_TRANSLATE_H_

#include "codegen/ir/pipeline.h"
#include "compiler/ir/graph.h"
#include "passes/precision/plan.h"

namespace foldc {

// Empty unless every size is known.
Dims ShapeOf(const Value& value);

// Whether lowering can leave the operator as it is.
bool HasStages(const OpName& op);

// A stage or a few for each node, not yet fused. Declines with one message for all that it cannot
// do.
absl::StatusOr<Pipeline> Translate(const Graph& graph, const PrecisionPlan* precision = nullptr);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_TRANSLATE_H_
