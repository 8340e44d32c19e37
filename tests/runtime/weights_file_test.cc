#include "runtime/plan/weights_file.h"

#include <gtest/gtest.h>

#include "absl/strings/escaping.h"
#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

constexpr std::string_view kPayload = "abc0123456789012345678901234567890123456789";

Weights TwoWeights() { return {kPayload.substr(0, 3), kPayload.substr(3)}; }

// Released runners read this format, so it must stay as it is.
TEST(WeightsFileTest, KeepsItsHeader) {
  EXPECT_EQ(absl::BytesToHexString(WeightsHeader(TwoWeights(), WeightsChecksum(TwoWeights()))),
            "464f4c4443575453"
            "0100000000000000"
            "2b00000000000000"
            "38871b19b37b2f1b");
}

TEST(WeightsFileTest, FindsEveryChangedByteAndEveryCut) {
  const Plan plan{.weight_bytes = {3, 40}};
  const uint64_t checksum = WeightsChecksum(TwoWeights());
  const std::string file = WeightsHeader(TwoWeights(), checksum).append(kPayload);
  EXPECT_EQ(ParseWeightsFile(plan, file, checksum), TwoWeights());
  for (size_t at = 0; at < file.size(); ++at) {
    std::string changed = file;
    changed[at] ^= 0x40;
    EXPECT_THROW(ParseWeightsFile(plan, changed, checksum), Error) << at;
    EXPECT_THROW(ParseWeightsFile(plan, file.substr(0, at), checksum), Error) << at;
  }
}

}  // namespace
}  // namespace foldc::runtime
