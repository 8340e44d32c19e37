// Passes that turn a formula into an operator of the model's opset. Code generation fuses these
// formulas in its own way, so all but the first are only for models that are saved.
#ifndef FOLDC_PASSES_SIMPLIFY_STANDARD_FUSIONS_H_
#define FOLDC_PASSES_SIMPLIFY_STANDARD_FUSIONS_H_

#include "compiler/rewrite/rewriter.h"

namespace foldc {

inline constexpr int kGroupNormOpset = 21;
inline constexpr int kTransformerOpset = 23;  // RMSNormalization, RotaryEmbedding and Attention.

// layer_norm.cc. Starts from "Mul Div": first with a scale of ones, which then takes in the Mul.
bool FuseRmsNorm(Node& node, Rewriter& rewriter);

// norms.cc
bool FuseLpNorm(Node& node, Rewriter& rewriter);     // From "Div".
bool FuseGroupNorm(Node& node, Rewriter& rewriter);  // From "Add".

// attention.cc
bool FuseRotaryEmbedding(Node& node, Rewriter& rewriter);  // From "Add".
bool FuseAttention(Node& node, Rewriter& rewriter);        // From "MatMul".

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_STANDARD_FUSIONS_H_
