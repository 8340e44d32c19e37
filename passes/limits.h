#ifndef FOLDC_PASSES_LIMITS_H_
#define FOLDC_PASSES_LIMITS_H_

#include "compiler/rewrite/rewriter.h"

namespace foldc {

// The Rewriter::State that says what a result must respect. These are a saved model's.
struct RewriteLimits {
  int64_t unrolled_nodes = 256;         // That unrolling one loop may make.
  int64_t broadcast_bytes = INT64_MAX;  // That folding one Expand, Tile or fill may add.
  bool unrolls_stacks = false;          // Of a Scan, of no turns, or an output's sequence.
  bool keeps_opset = true;
  bool keeps_quantizers = true;
  bool keeps_phases = true;        // See FeedsPhase.
  bool suits_onnx_runtime = true;  // Where that departs from the specification.
};

inline const RewriteLimits& LimitsOf(Rewriter& rewriter) { return rewriter.State<RewriteLimits>(); }

// For a model that is only compiled or run. A device pays for each iteration's round trip, reads a
// large broadcast faster from its source than from memory, and rounds in its own way in any case.
inline void SetDeviceLimits(Rewriter& rewriter) {
  rewriter.State<RewriteLimits>() = {.unrolled_nodes = 1 << 15,
                                     .broadcast_bytes = 1 << 20,
                                     .unrolls_stacks = true,
                                     .keeps_opset = false,
                                     .keeps_quantizers = false,
                                     .keeps_phases = false,
                                     .suits_onnx_runtime = false};
}

}  // namespace foldc

#endif  // FOLDC_PASSES_LIMITS_H_
