// A weights file is a header, then every stored weight with nothing between them. The header is
// kWeightsMagic and three little-endian 64-bit numbers: the version, which is 1, the bytes that
// follow, and their checksum.
#ifndef FOLDC_RUNTIME_PLAN_WEIGHTS_FILE_H_
#define FOLDC_RUNTIME_PLAN_WEIGHTS_FILE_H_

#include <string>
#include <string_view>

#include "runtime/plan/plan.h"

namespace foldc::runtime {

inline constexpr std::string_view kWeightsMagic = "FOLDCWTS";

uint64_t WeightsChecksum(const Weights& weights);

std::string WeightsHeader(const Weights& weights, uint64_t checksum);

// Cuts what follows the header into the plan's weights.
Weights SplitWeights(const Plan& plan, std::string_view payload);

// Fails, without naming the file, unless it is whole and has the expected checksum.
Weights ParseWeightsFile(const Plan& plan, std::string_view file, uint64_t checksum);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_WEIGHTS_FILE_H_
