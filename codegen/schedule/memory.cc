#include "codegen/schedule/memory.h"

#include <algorithm>
#include <numeric>

#include "codegen/print/memory_access.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

using runtime::Allocation;
using runtime::Argument;

Address AddressAt(WeightPlacer::Location location) {
  return {.memory = {.kind = Argument::Kind::kAllocation, .value = location.allocation},
          .offset = {.value = static_cast<uint32_t>(location.offset)}};
}

// In the order of their first use.
std::vector<std::pair<FieldId, Lifetime>> LifetimesOfScratch(const Pipeline& pipeline,
                                                             absl::Span<const Launch> launches) {
  std::vector<std::pair<FieldId, Lifetime>> lives;
  std::map<FieldId, size_t> indexes;
  for (int step = 0; step < std::ssize(launches); ++step) {
    for (const FieldId id : launches[step].Fields()) {
      if (!pipeline.field(id).is_scratch()) continue;
      const auto [entry, is_new] = indexes.try_emplace(id, lives.size());
      if (is_new)
        lives.push_back({id, {.bytes = Typical(pipeline.field(id).bytes()), .first = step}});
      lives[entry->second].second.last = step;
    }
  }
  for (int step = 0; step < std::ssize(launches); ++step) {
    const auto target = static_cast<int>(launches[step].step.target);
    if (!launches[step].jumps() || target > step) continue;
    for (auto& [id, life] : lives) life.Outlast(target, step);
  }
  return lives;
}

}  // namespace

MemoryPlanner::MemoryPlanner(const Target& target, WeightStore& weights,
                             runtime::Schedule& schedule)
    // Offsets are 32-bit arguments.
    : max_allocation_bytes_(std::min(target.max_allocation_bytes, int64_t{1} << 31)),
      schedule_(schedule),
      weights_(weights, max_allocation_bytes_, schedule),
      prepared_(weights, max_allocation_bytes_, schedule) {}

Addresses MemoryPlanner::Place(const Pipeline& pipeline, Launches& launches, SizeTable& sizes) {
  Addresses addresses;
  PlaceScratch(pipeline, launches.calls, sizes, addresses);
  std::erase_if(launches.setup,
                [&](const Launch& setup) { return !PlacePrepared(pipeline, setup, addresses); });
  for (const Launch& launch : launches.calls) PlaceLasting(pipeline, launch, addresses);
  for (const auto& [step, spares] : launches.spares) {
    for (const Launch& spare : spares) PlaceLasting(pipeline, spare, addresses);
  }
  return addresses;
}

void MemoryPlanner::PlaceLasting(const Pipeline& pipeline, const Launch& launch,
                                 Addresses& addresses) {
  for (const FieldId id : launch.Fields()) {
    const Field& field = pipeline.field(id);
    const auto port = static_cast<uint32_t>(field.port);
    if (addresses.contains(id)) continue;
    if (field.role == Field::Role::kInput) addresses[id].memory = {Argument::Kind::kInput, port};
    if (field.role == Field::Role::kOutput) addresses[id].memory = {Argument::Kind::kOutput, port};
    if (field.role == Field::Role::kState) {
      addresses[id].memory = {Argument::Kind::kInput,
                              static_cast<uint32_t>(pipeline.field(field.past).port)};
    }
    if (field.is_constant()) addresses[id] = AddressAt(weights_.Place(field));
  }
}

bool MemoryPlanner::PlacePrepared(const Pipeline& pipeline, const Launch& setup,
                                  Addresses& addresses) {
  PlaceLasting(pipeline, setup, addresses);
  const Task& task = *setup.Tasks()[0];
  const FieldId result = pipeline.stage(task.stage).stores[0].field;
  std::string recipe = task.instance;
  for (const auto& [id, writes, start] : task.accesses) {
    if (id == result) continue;
    absl::StrAppend(&recipe, " ", addresses[id].memory.value, "+", addresses[id].offset.value, "+",
                    start);
  }
  const auto [entry, is_new] = prepared_by_.try_emplace(recipe);
  if (is_new) entry->second = AddressAt(prepared_.Reserve(pipeline.field(result).bytes().Fixed()));
  addresses[result] = entry->second;
  return is_new;
}

// Reuses an image of the same size that is free by then.
uint32_t MemoryPlanner::ImageFor(const Field& field, const Lifetime& life,
                                 std::map<uint32_t, int>& busy_until) {
  const Allocation wanted = ImageAllocation(field);
  uint32_t index = 0;
  for (; index < schedule_.allocations.size(); ++index) {
    const Allocation& image = schedule_.allocations[index];
    const bool is_free = !busy_until.contains(index) || busy_until[index] < life.first;
    if (is_free && image.kind == wanted.kind && image.width == wanted.width &&
        image.height == wanted.height)
      break;
  }
  if (index == schedule_.allocations.size()) schedule_.allocations.push_back(wanted);
  busy_until[index] = life.last;
  return index;
}

void MemoryPlanner::PlaceScratch(const Pipeline& pipeline, std::vector<Launch>& launches,
                                 SizeTable& sizes, Addresses& addresses) {
  std::map<uint32_t, int> busy_until;
  std::vector<FieldId> buffers;
  std::vector<Lifetime> blocks;
  Ints live_change(launches.size() + 1);
  for (const auto& [id, life] : LifetimesOfScratch(pipeline, launches)) {
    live_change[life.first] += life.bytes;
    live_change[life.last + 1] -= life.bytes;
    if (pipeline.field(id).is_image) {
      addresses[id] = AddressAt({ImageFor(pipeline.field(id), life, busy_until), 0});
    } else {
      buffers.push_back(id);
      blocks.push_back(life);
    }
  }
  int64_t live = 0;
  for (size_t step = 0; step < launches.size(); ++step)
    launches[step].step.activation_bytes_live = live += live_change[step];
  const Placement placement = PlaceBlocks(blocks, max_allocation_bytes_);
  for (size_t arena = 0; arena < placement.arena_bytes.size(); ++arena) {
    if (arena == arenas_.size()) {
      arenas_.push_back(schedule_.allocations.size());
      schedule_.allocations.push_back({.kind = Allocation::Kind::kScratch});
    }
    uint64_t& bytes = schedule_.allocations[arenas_[arena]].bytes;
    bytes = std::max<uint64_t>(bytes, placement.arena_bytes[arena]);
  }
  // Where sizes are free, the host stacks the blocks in the order that the typical sizes gave.
  const bool is_free =
      std::ranges::any_of(buffers, [&](FieldId id) { return pipeline.field(id).is_free(); });
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return placement.places[i].offset; });
  std::vector<runtime::Block>& stacked = schedule_.blocks.emplace_back();
  for (const size_t i : order) {
    const auto [arena, offset] = placement.places[i];
    Address& address = addresses[buffers[i]] =
        AddressAt({arenas_[arena], static_cast<uint64_t>(offset)});
    if (!is_free) continue;
    address.offset = {Argument::Kind::kBlockOffset, static_cast<uint32_t>(stacked.size())};
    stacked.push_back({.allocation = arenas_[arena],
                       .bytes = sizes.IdOf(pipeline.field(buffers[i]).bytes()),
                       .first_step = static_cast<uint32_t>(blocks[i].first),
                       .last_step = static_cast<uint32_t>(blocks[i].last)});
  }
}

}  // namespace foldc
