// Passes that turn a spelled-out operator into one node, whatever the model's opset: the node gets
// the first opset that has it if the model's is older. Lowering may list them as they are;
// SimplifyPasses() applies each only where the result is standard ONNX.
#ifndef FOLDC_PASSES_SIMPLIFY_FUSIONS_H_
#define FOLDC_PASSES_SIMPLIFY_FUSIONS_H_

#include <optional>

#include "compiler/rewrite/rewriter.h"

namespace foldc {

inline constexpr int kHardSwishOpset = 14;
inline constexpr int kLayerNormOpset = 17;
inline constexpr int kGeluOpset = 20;

struct GeluFormula {
  Value* x = nullptr;
  bool with_tanh = false;
};
// Nothing unless `node` is the last node of Gelu's formula.
std::optional<GeluFormula> MatchGelu(const Node& node, const Rewriter& rewriter);

// These three start from "Mul Div". The factors may come in any order and grouping.
bool FuseGelu(Node& node, Rewriter& rewriter);
bool FuseHardSigmoid(Node& node, Rewriter& rewriter);
bool FuseHardSwish(Node& node, Rewriter& rewriter);  // From x * HardSigmoid(x).

// Starts from "Mul Div Add". Makes a LayerNormalization with a scale of ones, and then takes in the
// Mul and the Add that follow.
bool FuseLayerNorm(Node& node, Rewriter& rewriter);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_FUSIONS_H_
