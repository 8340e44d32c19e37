// Which launches run as one: see codegen/kernels/chain.cl.
#ifndef FOLDC_CODEGEN_SCHEDULE_CHAINS_H_
#define FOLDC_CODEGEN_SCHEDULE_CHAINS_H_

#include "codegen/schedule/launch.h"

namespace foldc {

bool UsesChains(const Selection& selection);

// Each has its steps, its links and their group sizes. `steps` are those of `launches`.
std::vector<runtime::Chain> FindChains(absl::Span<const Launch> launches,
                                       absl::Span<const runtime::Step> steps,
                                       const Selection& selection);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_CHAINS_H_
