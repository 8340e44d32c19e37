#include "codegen/schedule/placement.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/tensor/shape.h"

namespace foldc {
namespace {

// Gives each block in turn the lowest place that is free for its whole life.
Placement PlaceInOrder(absl::Span<const Lifetime> blocks, absl::Span<const size_t> order,
                       int64_t max_arena_bytes) {
  Placement placement{.places = std::vector<Place>(blocks.size())};
  std::vector<std::vector<size_t>> arenas;  // Their blocks, by offset.
  const auto offset_of = [&](size_t block) { return placement.places[block].offset; };
  for (const size_t block : order) {
    const int64_t bytes = RoundUp(blocks[block].bytes, kAlignment);
    for (int arena = 0;; ++arena) {
      if (arena == std::ssize(arenas)) {
        arenas.emplace_back();
        placement.arena_bytes.push_back(0);
      }
      int64_t offset = 0;
      for (const size_t other : arenas[arena]) {
        if (offset + bytes <= offset_of(other)) break;
        if (!blocks[other].Overlaps(blocks[block])) continue;
        offset = std::max(offset, offset_of(other) + RoundUp(blocks[other].bytes, kAlignment));
      }
      if (offset > 0 && offset + bytes > max_arena_bytes) continue;
      placement.places[block] = {.arena = arena, .offset = offset};
      placement.arena_bytes[arena] = std::max(placement.arena_bytes[arena], offset + bytes);
      arenas[arena].insert(std::ranges::upper_bound(arenas[arena], offset, {}, offset_of), block);
      break;
    }
  }
  return placement;
}

// The search above is quadratic. This takes the blocks as they begin, and gives each the smallest
// place that another has left, or a new one.
Placement PlaceByReuse(absl::Span<const Lifetime> blocks, int64_t max_arena_bytes) {
  Placement placement{.places = std::vector<Place>(blocks.size()), .arena_bytes = {0}};
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return blocks[i].first; });
  std::multimap<int64_t, Place> vacant;                 // By their bytes.
  std::multimap<int, std::pair<int64_t, Place>> taken;  // By their last step.
  for (const size_t block : order) {
    for (; !taken.empty() && taken.begin()->first < blocks[block].first; taken.erase(taken.begin()))
      vacant.insert(taken.begin()->second);
    const int64_t bytes = RoundUp(blocks[block].bytes, kAlignment);
    auto place = vacant.lower_bound(bytes);
    if (place == vacant.end()) {
      std::vector<int64_t>& arenas = placement.arena_bytes;
      if (arenas.back() > 0 && arenas.back() + bytes > max_arena_bytes) arenas.push_back(0);
      place = vacant.insert({bytes, {static_cast<int>(arenas.size()) - 1, arenas.back()}});
      arenas.back() += bytes;
    }
    placement.places[block] = place->second;
    taken.emplace(blocks[block].last, *place);
    vacant.erase(place);
  }
  return placement;
}

int64_t TotalBytes(const Placement& placement) {
  return std::reduce(placement.arena_bytes.begin(), placement.arena_bytes.end());
}

}  // namespace

void Lifetime::Outlast(int loop_first, int loop_last) {
  const bool is_inside = loop_first <= first && last <= loop_last;
  if (is_inside || !Overlaps({.first = loop_first, .last = loop_last})) return;
  first = std::min(first, loop_first);
  last = std::max(last, loop_last);
}

Placement PlaceBlocks(absl::Span<const Lifetime> blocks, int64_t max_arena_bytes) {
  constexpr size_t kMaxSearchedBlocks = 1000;
  if (blocks.size() > kMaxSearchedBlocks) return PlaceByReuse(blocks, max_arena_bytes);
  // No one order is best for every graph.
  using Priority = int64_t (*)(const Lifetime&);
  constexpr auto kPriorities = std::to_array<Priority>({
      [](const Lifetime& block) { return block.bytes; },
      [](const Lifetime& block) { return block.bytes * (block.last - block.first + 1); },
      [](const Lifetime& block) { return -int64_t{block.first}; },
      [](const Lifetime& block) { return int64_t{block.last}; },
  });
  std::optional<Placement> best;
  for (const Priority priority : kPriorities) {
    std::vector<size_t> order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return priority(blocks[i]); });
    Placement placement = PlaceInOrder(blocks, order, max_arena_bytes);
    if (!best || TotalBytes(placement) < TotalBytes(*best)) best = std::move(placement);
  }
  return std::move(best).value_or(Placement());
}

}  // namespace foldc
