#ifndef FOLDC_RUNTIME_PLAN_PACK_H_
#define FOLDC_RUNTIME_PLAN_PACK_H_

#include <cstddef>
#include <string_view>

#include "runtime/plan/plan.h"

namespace foldc::runtime {

// `target` is the host's copy of the pack's allocation. Fails if the pack reaches outside either.
void ApplyPack(const Pack& pack, std::string_view weight, char* target, size_t target_bytes);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_PACK_H_
