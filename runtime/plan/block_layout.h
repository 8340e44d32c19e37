#ifndef FOLDC_RUNTIME_PLAN_BLOCK_LAYOUT_H_
#define FOLDC_RUNTIME_PLAN_BLOCK_LAYOUT_H_

#include <vector>

#include "runtime/plan/size_table.h"

namespace foldc::runtime {

enum class Growth : uint8_t {
  kExact,
  kAhead,  // By half at least, so that sizes that creep up seldom allocate.
};
uint64_t GrownCapacity(uint64_t capacity, uint64_t needed, Growth growth);

// In place of a step's index. No block is live then.
inline constexpr size_t kBetweenRuns = ~size_t{0};
inline bool IsLive(const Block& block, size_t step) {
  return block.first_step <= step && step <= block.last_step;
}

// Where a signature's blocks lie. Each has a capacity, so offsets change only when one outgrows it.
// A size that is unknown or negative asks for nothing.
class BlockLayout {
 public:
  // The blocks must outlive this.
  BlockLayout(const std::vector<Block>& blocks, size_t allocation_count);

  bool Holds(const SizeTable& sizes) const;
  BlockLayout Grown(const SizeTable& sizes, Growth growth) const;
  // Without the room that earlier calls left, but for the blocks that are live at `step`.
  BlockLayout Tight(const SizeTable& sizes, size_t step) const;

  const std::vector<Block>& blocks() const { return *blocks_; }
  uint64_t offset(size_t block) const { return offsets_[block]; }
  uint64_t capacity(size_t block) const { return capacities_[block]; }
  uint64_t extent(size_t allocation) const { return extents_[allocation]; }

 private:
  void Place();

  const std::vector<Block>* blocks_;
  std::vector<uint64_t> capacities_;
  std::vector<uint64_t> offsets_;
  std::vector<uint64_t> extents_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_BLOCK_LAYOUT_H_
