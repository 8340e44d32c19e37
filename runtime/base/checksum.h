#ifndef FOLDC_RUNTIME_BASE_CHECKSUM_H_
#define FOLDC_RUNTIME_BASE_CHECKSUM_H_

#include <cstdint>
#include <cstring>
#include <string_view>

namespace foldc::runtime {

// Finds accidents, not forgeries. Weights files hold its result, so it must never change.
inline uint64_t Checksum(std::string_view bytes, uint64_t seed = 0) {
  const auto mix = [](uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return state ^ (state >> 29);
  };
  // Four independent lanes keep the multiplier busy.
  uint64_t lanes[4] = {seed, 1, 2, 3};
  const auto absorb = [&](const char* block, size_t size) {
    uint64_t words[4] = {};
    std::memcpy(words, block, size);
    lanes[0] = mix(lanes[0], words[0]);
    lanes[1] = mix(lanes[1], words[1]);
    lanes[2] = mix(lanes[2], words[2]);
    lanes[3] = mix(lanes[3], words[3]);
  };
  size_t done = 0;
  constexpr size_t kBlockBytes = sizeof(lanes);
  for (; bytes.size() - done >= kBlockBytes; done += kBlockBytes) {
    absorb(bytes.data() + done, kBlockBytes);
  }
  if (done < bytes.size()) absorb(bytes.data() + done, bytes.size() - done);
  uint64_t result = bytes.size();
  for (const uint64_t lane : lanes) result = mix(mix(result, 1), lane);
  return result;
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_BASE_CHECKSUM_H_
