// How fields lie in memory.
#ifndef FOLDC_CODEGEN_TRANSFORM_LAYOUT_H_
#define FOLDC_CODEGEN_TRANSFORM_LAYOUT_H_

#include <optional>

#include "codegen/codegen.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// Picks each field's innermost axis for the whole pipeline: the one that a product sums over, and
// from there whichever keeps a kernel's loads and stores running the same way.
void ChooseLayouts(Pipeline& pipeline);

// Holds temporaries as halves for fp16, or rounded for the tensor cores that read them for tf32.
void ChooseNarrowing(Pipeline& pipeline, Precision precision, const Target& target);

// Makes images of the temporaries that fit one and whose writers fill whole texels.
void ChooseImages(Pipeline& pipeline, const Target& target);

inline constexpr int64_t kTexelChannels = 4;

// In elements, for each axis.
Dims StridesOf(const Field& field);
Expr AddressOf(const Field& field, ExprSpan index);

struct ImageSize {
  int64_t width;
  int64_t height;
};
ImageSize ImageSizeOf(const Field& field);

struct TexelIndex {
  Expr x;
  Expr y;
  Expr channel;
};
TexelIndex TexelIndexOf(const Field& field, ExprSpan index);

// The variable that moves `index` along the field's innermost axis, if one of `variables` does.
std::optional<Expr> InnermostVariable(const Field& field, ExprSpan index, ExprSpan variables);

// Outermost first, as they lie in `field` when it is accessed at `index`. Constants are left out.
Exprs InMemoryOrder(const Field& field, ExprSpan index, ExprSpan variables);

// The load of the largest field that is not a constant; null if there is none.
Expr MainLoad(const Pipeline& pipeline, ExprSpan loads);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_LAYOUT_H_
