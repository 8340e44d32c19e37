// Carries the graph's decisions about precision over to the fields and stages of each node.
#ifndef FOLDC_CODEGEN_OPS_PRECISION_MARKS_H_
#define FOLDC_CODEGEN_OPS_PRECISION_MARKS_H_

#include "codegen/ir/pipeline.h"
#include "passes/precision/plan.h"

namespace foldc {

class PrecisionMarks {
 public:
  // With a null `plan`, no float may be rounded.
  PrecisionMarks(const Graph& graph, const PrecisionPlan* plan);

  // `outputs` are the node's fields. It has just added those from `first_field` on, and the stages
  // from `first_stage` on.
  void Mark(const Node& node, absl::Span<const FieldId> outputs, FieldId first_field,
            StageId first_stage, Pipeline& pipeline) const;

 private:
  bool IsWorthRounding(const Value& value) const;

  const PrecisionPlan* plan_;
  absl::flat_hash_set<const Value*> rounded_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_PRECISION_MARKS_H_
