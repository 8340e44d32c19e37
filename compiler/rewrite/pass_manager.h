#ifndef FOLDC_COMPILER_REWRITE_PASS_MANAGER_H_
#define FOLDC_COMPILER_REWRITE_PASS_MANAGER_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/rewrite/journal.h"
#include "compiler/rewrite/rewriter.h"

namespace foldc {

// The limits on Rewriter::Afford, in bytes.
struct Budget {
  int64_t per_change = INT64_MAX;
  int64_t total = INT64_MAX;  // Net of what earlier changes freed.
};

struct PassOptions {
  std::vector<std::string> skipped_passes;
  std::vector<std::string> skipped_ops;    // "Conv", "com.microsoft.Gelu"
  std::vector<std::string> skipped_nodes;  // As Origin::name.
  Budget budget;
  // If set, large new constants wait in a nameless file in this folder rather than in memory.
  std::string spill_folder;
  // Checks the IR after every change, as FOLDC_VERIFY_IR=1 does.
  bool verify = false;
  bool time_passes = false;
  // Gives passes their settings, in Rewriter::State, before the first runs.
  std::function<void(Rewriter&)> prepare;
};

// By FOLDC_VERIFY_IR=1.
bool IsVerificationForced();

// Infers types, erases dead nodes and applies `passes`, subgraphs included, until none applies. At
// each node they are tried in order. Adds to `journal`, if given. Errors name the node.
absl::Status RunPasses(Model& model, absl::Span<const Pass> passes, const PassOptions& options = {},
                       Journal* journal = nullptr);

}  // namespace foldc

#endif  // FOLDC_COMPILER_REWRITE_PASS_MANAGER_H_
