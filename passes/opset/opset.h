// Moving a model to another opset of the standard domain, node by node. ONNX's own converter has no
// way down from opset 13 or 14 for most operators, and none up for many older than opset 7.
#ifndef FOLDC_PASSES_OPSET_OPSET_H_
#define FOLDC_PASSES_OPSET_OPSET_H_

#include "compiler/rewrite/pass_manager.h"

namespace foldc {

inline constexpr int kOldestOpset = 7;
// What "latest" means: the newest opset that ONNX Runtime 1.26 loads.
inline constexpr int kLatestOpset = 26;

// Brings a model that is older than opset 7 to that, unless none of its operators has changed
// since.
absl::Status UpgradeOldOpset(Model& model);

// For a model of opset 7 or later, whose constants are folded. An operator that `target` lacks is
// expanded. Errors name the node that cannot be converted.
absl::Status ConvertOpset(Model& model, int target, const PassOptions& options, Journal& journal);

// Only declares it, with an IR version to match.
void DeclareOpset(Model& model, int opset);

}  // namespace foldc

#endif  // FOLDC_PASSES_OPSET_OPSET_H_
