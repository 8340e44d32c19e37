#include "runtime/plan/block_layout.h"

#include <algorithm>
#include <iterator>
#include <map>

namespace foldc::runtime {
namespace {

uint64_t NeededBytes(const Block& block, const SizeTable& sizes) {
  constexpr int64_t kBeyondAnyDevice = int64_t{1} << 44;  // Sums of these do not overflow.
  return static_cast<uint64_t>(std::clamp<int64_t>(sizes[block.bytes], 0, kBeyondAnyDevice));
}

// The top of an allocation's blocks at each step.
class Skyline {
 public:
  // Returns the offset.
  uint64_t Stack(const Block& block, uint64_t bytes) {
    const auto first = SplitAt(block.first_step);
    const auto end = SplitAt(uint64_t{block.last_step} + 1);
    uint64_t offset = 0;
    for (auto each = first; each != end; ++each) offset = std::max(offset, each->second);
    heights_.erase(std::next(first), end);
    first->second = offset + bytes;
    return offset;
  }

 private:
  using Heights = std::map<uint64_t, uint64_t>;  // From each step on.

  Heights::iterator SplitAt(uint64_t step) {
    return heights_.try_emplace(step, std::prev(heights_.upper_bound(step))->second).first;
  }

  Heights heights_{{0, 0}};
};

}  // namespace

uint64_t GrownCapacity(uint64_t capacity, uint64_t needed, Growth growth) {
  if (needed <= capacity) return capacity;
  return growth == Growth::kExact ? needed : std::max(needed, capacity + capacity / 2);
}

BlockLayout::BlockLayout(const std::vector<Block>& blocks, size_t allocation_count)
    : blocks_(&blocks),
      capacities_(blocks.size()),
      offsets_(blocks.size()),
      extents_(allocation_count) {}

bool BlockLayout::Holds(const SizeTable& sizes) const {
  for (size_t block = 0; block < capacities_.size(); ++block) {
    if (NeededBytes(blocks()[block], sizes) > capacities_[block]) return false;
  }
  return true;
}

BlockLayout BlockLayout::Grown(const SizeTable& sizes, Growth growth) const {
  constexpr uint64_t kAlignment = 256;
  BlockLayout grown = *this;
  for (size_t block = 0; block < capacities_.size(); ++block) {
    const uint64_t bytes =
        GrownCapacity(capacities_[block], NeededBytes(blocks()[block], sizes), growth);
    grown.capacities_[block] = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  }
  grown.Place();
  return grown;
}

BlockLayout BlockLayout::Tight(const SizeTable& sizes, size_t step) const {
  BlockLayout emptied = *this;
  for (size_t block = 0; block < capacities_.size(); ++block) {
    if (!IsLive(blocks()[block], step)) emptied.capacities_[block] = 0;
  }
  return emptied.Grown(sizes, Growth::kExact);
}

void BlockLayout::Place() {
  std::vector<Skyline> skylines(extents_.size());
  std::fill(extents_.begin(), extents_.end(), 0);
  for (size_t index = 0; index < capacities_.size(); ++index) {
    const Block& block = blocks()[index];
    offsets_[index] = skylines[block.allocation].Stack(block, capacities_[index]);
    extents_[block.allocation] =
        std::max(extents_[block.allocation], offsets_[index] + capacities_[index]);
  }
}

}  // namespace foldc::runtime
