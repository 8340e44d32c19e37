#include "passes/precision/magnitudes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "compiler/base/mapped_file.h"
#include "compiler/tensor/elements.h"

namespace foldc::precision {

Magnitudes MagnitudesOf(const Tensor& tensor) {
  constexpr int64_t kBlock = 4096;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const int64_t count = tensor.count();
  std::vector<float> buffer(std::min(kBlock, count));
  float smallest = kInfinity;
  float largest = 0;
  double squares = 0;
  int64_t counted = 0;
  for (int64_t first = 0; first < count; first += kBlock) {
    const std::span<float> block(buffer.data(), std::min(kBlock, count - first));
    ReadElements<float>(tensor, first, block);
    for (const float element : block) {
      const float size = std::abs(element);
      if (!(size > 0 && size < kInfinity)) continue;
      smallest = std::min(smallest, size);
      largest = std::max(largest, size);
      squares += double{size} * size;
      ++counted;
    }
  }
  ReleasePages(tensor.bytes());
  if (counted == 0) return {};
  return {.smallest = smallest,
          .typical = std::sqrt(squares / static_cast<double>(counted)),
          .largest = largest};
}

}  // namespace foldc::precision
