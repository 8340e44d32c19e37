#include "runtime/opencl/scratch.h"

#include <algorithm>
#include <utility>

namespace foldc::runtime {
namespace {

const std::vector<Block>& BlocksOf(const Schedule& schedule, size_t signature) {
  static const std::vector<Block>* const none = new std::vector<Block>();
  return signature < schedule.blocks.size() ? schedule.blocks[signature] : *none;
}

}  // namespace

uint64_t MostFreeBytes(const Device& device) {
  return std::min<uint64_t>(device.max_allocation_bytes, UINT32_MAX);
}

void CheckFreeBytes(uint64_t bytes, const Device& device) {
  const uint64_t most = MostFreeBytes(device);
  if (bytes <= most) return;
  Fail("it needs " + std::to_string(bytes) + " bytes of device memory in one piece, and " +
       (most == UINT32_MAX ? "32-bit offsets allow " : "the device allows ") +
       std::to_string(most));
}

Scratch::Scratch(const Program& program, cl_command_queue queue) : program_(program) {
  const Schedule& schedule = program.schedule();
  for (size_t index = 0; index < schedule.allocations.size(); ++index) {
    const Allocation& allocation = schedule.allocations[index];
    if (cl_mem weights = program.weights(index)) {
      memory_.emplace_back(Shared("use the weights", clRetainMemObject, weights), allocation.bytes);
    } else {
      memory_.push_back(IsImage(allocation)
                            ? ZeroedImage(program.context(), queue, allocation)
                            : ZeroedBuffer(program.context(), queue, allocation.bytes));
    }
  }
  for (size_t signature = 0; signature < program.plan().signatures.size(); ++signature) {
    layouts_.emplace_back(BlocksOf(schedule, signature), memory_.size());
    for (const Block& block : layouts_.back().blocks()) {
      if (!Grows(block.allocation)) growing_.push_back(block.allocation);
    }
  }
}

bool Scratch::Grows(size_t allocation) const {
  return std::find(growing_.begin(), growing_.end(), allocation) != growing_.end();
}

uint64_t Scratch::own_bytes() const {
  uint64_t bytes = 0;
  for (size_t index = 0; index < memory_.size(); ++index) {
    if (program_.weights(index) == nullptr) bytes += memory_[index].bytes();
  }
  return bytes;
}

uint64_t Scratch::WantedBytes(size_t allocation, size_t signature, const BlockLayout& next) const {
  uint64_t bytes = BytesOf(program_.schedule().allocations[allocation]);
  for (size_t each = 0; each < layouts_.size(); ++each) {
    bytes = std::max(bytes, (each == signature ? next : layouts_[each]).extent(allocation));
  }
  return bytes;
}

void Scratch::CheckRoom(size_t signature, const BlockLayout& next) const {
  const Device& device = program_.device();
  uint64_t total = 0;
  for (size_t allocation = 0; allocation < memory_.size(); ++allocation) {
    CheckFreeBytes(next.extent(allocation), device);
    total += WantedBytes(allocation, signature, next);
  }
  if (total <= device.memory_bytes) return;
  Fail("it needs " + std::to_string(total) + " bytes of device memory, and the device has " +
       std::to_string(device.memory_bytes));
}

void Scratch::Fit(size_t signature, const SizeTable& sizes, size_t step, Growth growth,
                  cl_command_queue queue) {
  const BlockLayout& layout = layouts_[signature];
  if (is_whole_ && layout.Holds(sizes)) return;
  std::string no_room;
  if (Guard(no_room, [&] { Adopt(signature, layout.Grown(sizes, growth), step, queue); })) return;
  Adopt(signature, layout.Tight(sizes, step), step, queue);
}

// In mid-run nothing changes unless all succeeds. Between runs the old memory goes first.
void Scratch::Adopt(size_t signature, BlockLayout next, size_t step, cl_command_queue queue) {
  CheckRoom(signature, next);
  if (Failed()) return;
  const BlockLayout& old = layouts_[signature];
  std::vector<std::pair<size_t, Memory>> replacements;
  for (const size_t allocation : growing_) {
    const uint64_t bytes = WantedBytes(allocation, signature, next);
    std::vector<size_t> live;
    bool is_moved = false;
    for (size_t index = 0; index < old.blocks().size(); ++index) {
      const Block& block = old.blocks()[index];
      if (block.allocation != allocation || !IsLive(block, step)) continue;
      live.push_back(index);
      is_moved = is_moved || old.offset(index) != next.offset(index);
    }
    Memory& memory = memory_[allocation];
    if (memory.get() != nullptr && bytes == memory.bytes() && !is_moved) continue;
    if (step == kBetweenRuns) {
      is_whole_ = false;
      memory = {};
    }
    replacements.emplace_back(allocation, ZeroedBuffer(program_.context(), queue, bytes));
    if (Failed()) return;
    for (const size_t block : live) {
      EnqueueCopy(queue, memory, old.offset(block), replacements.back().second, next.offset(block),
                  old.capacity(block));
    }
  }
  if (Failed()) return;
  for (auto& [allocation, memory] : replacements) memory_[allocation] = std::move(memory);
  layouts_[signature] = std::move(next);
  is_whole_ = true;
}

}  // namespace foldc::runtime
