// Changes the type that a model computes in. The model's types must be inferred, and stay so.
#ifndef FOLDC_PASSES_PRECISION_CONVERT_H_
#define FOLDC_PASSES_PRECISION_CONVERT_H_

#include "compiler/base/status.h"
#include "compiler/ir/model.h"
#include "passes/precision/plan.h"

namespace foldc {

struct ConvertOptions {
  bool converts_ports = false;  // Else the model's inputs and outputs keep their types.
  // Rounds all that the plan allows, even between two nodes that compute in fp32. Kernels round no
  // more than that, so the result shows how far they may be off.
  bool rounds_all = false;
};

// Makes halves of the floats that `plan`, which is of this model's graph, allows.
absl::Status ConvertToHalves(Model& model, const PrecisionPlan& plan,
                             const ConvertOptions& options);

// Makes floats of all float16 and bfloat16 values.
absl::Status ConvertToFloats(Model& model, const ConvertOptions& options);

}  // namespace foldc

#endif  // FOLDC_PASSES_PRECISION_CONVERT_H_
