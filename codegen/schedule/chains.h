// Which launches run as one: see codegen/kernels/chain.cl.
#ifndef FOLDC_CODEGEN_SCHEDULE_CHAINS_H_
#define FOLDC_CODEGEN_SCHEDULE_CHAINS_H_

#include "codegen/schedule/launch.h"

namespace foldc {

bool UsesChains(const Selection& selection);

// How a link's work-groups lie side by side in one of a chain's.
struct LinkParts {
  int64_t at_once = 1;
  int64_t local_memory_bytes = 0;  // Of each.
};
LinkParts PartsOf(const Launch& link, int64_t chain_size, const Target& target);

// Each has its steps, its links and its group size. `steps` are those of `launches`.
std::vector<runtime::Chain> FindChains(absl::Span<const Launch> launches,
                                       absl::Span<const runtime::Step> steps,
                                       const Selection& selection);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_CHAINS_H_
