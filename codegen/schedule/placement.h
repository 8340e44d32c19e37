// Places temporaries in memory by their lifetimes. It knows nothing of kernels.
#ifndef FOLDC_CODEGEN_SCHEDULE_PLACEMENT_H_
#define FOLDC_CODEGEN_SCHEDULE_PLACEMENT_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"

namespace foldc {

// Enough for any vector, and for a GPU's widest memory transaction.
inline constexpr int64_t kAlignment = 256;

struct Lifetime {
  bool Overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
  // A block that is also used outside a loop must last through all its steps, which run again.
  void Outlast(int loop_first, int loop_last);

  int64_t bytes = 0;
  int first = 0;  // Steps, inclusive.
  int last = 0;
};

struct Place {
  int arena = 0;
  int64_t offset = 0;
};

struct Placement {
  std::vector<Place> places;
  std::vector<int64_t> arena_bytes;
};

// Blocks that are live together do not overlap. An arena passes `max_arena_bytes` only to hold one
// block that is larger.
Placement PlaceBlocks(absl::Span<const Lifetime> blocks, int64_t max_arena_bytes);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_PLACEMENT_H_
