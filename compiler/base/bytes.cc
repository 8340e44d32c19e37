#include "compiler/base/bytes.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "compiler/base/status.h"

namespace foldc {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

struct HeapBlock final : ByteOwner {
  explicit HeapBlock(void* block) : memory(block, &std::free) {}
  std::unique_ptr<void, decltype(&std::free)> memory;
};

void* AllocateBlock(size_t size) {
  if (size < 2 * kHugePage) return std::malloc(std::max<size_t>(size, 1));
  // Page faults cost more than filling fresh memory does; huge pages avoid most of them.
  void* block = nullptr;
  if (posix_memalign(&block, kHugePage, size) != 0) return nullptr;
  madvise(block, size, MADV_HUGEPAGE);
  return block;
}

}  // namespace

absl::StatusOr<Bytes> Bytes::Allocate(size_t size) {
  void* block = AllocateBlock(size);
  if (block == nullptr) return Declined("there is not enough memory for ", size, " bytes");
  return Bytes(std::make_shared<HeapBlock>(block), static_cast<std::byte*>(block), size);
}

Bytes Bytes::Copy(const void* data, size_t size) {
  absl::StatusOr<Bytes> copy = Allocate(size);
  if (!copy.ok()) throw std::bad_alloc();
  if (size > 0) std::memcpy(copy->mutable_data(), data, size);
  return *std::move(copy);
}

}  // namespace foldc
