// What the definitions of ONNX Runtime's operators share. They have no schema here that would
// reject what a later release adds, so each says what it knows.
#ifndef FOLDC_COMPILER_OPS_DEFINITIONS_CONTRIB_H_
#define FOLDC_COMPILER_OPS_DEFINITIONS_CONTRIB_H_

#include "compiler/ops/definitions/body.h"

namespace foldc {

// Declines, by name, an attribute that is not among `attributes` (between spaces; "name=0" allows
// only that value), any input from `inputs` on, and the use of any output from `outputs` on.
absl::Status KnowsOnly(const Body& body, std::string_view attributes, int inputs, int outputs = 1);

// Declines if input `index`, which the schema calls `name`, is given.
absl::Status Lacks(const Body& body, int index, std::string_view name);

// An attribute that must be there, and be at least 1.
absl::StatusOr<int64_t> CountAttribute(const Body& body, std::string_view name);

// `result`, whose node needs a later opset than that of bodies.
Term InOpset(int opset, Term result);

// The integer product of `a` and `b`, times their scales. Zero points may be null.
struct QuantizedTerm {
  Term codes;
  Term scale;
  Term zero_point;
};
Term ScaledProduct(const QuantizedTerm& a, const QuantizedTerm& b);

Definitions AttentionDefinitions();
Definitions DecoderDefinitions();
Definitions FusedDefinitions();
Definitions QuantizedWeightDefinitions();

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_DEFINITIONS_CONTRIB_H_
