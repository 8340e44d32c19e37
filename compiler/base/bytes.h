#ifndef FOLDC_COMPILER_BASE_BYTES_H_
#define FOLDC_COMPILER_BASE_BYTES_H_

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace foldc {

// Keeps a range of memory alive: a heap block or a mapped file.
class ByteOwner {
 public:
  virtual ~ByteOwner() = default;
};

// Shared, immutable bytes. Copies and slices cost nothing. They need not be aligned.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::shared_ptr<const ByteOwner> owner, const std::byte* data, size_t size)
      : owner_(std::move(owner)), data_(data), size_(size) {}

  // Uninitialised memory, aligned for every element type. Declines when there is too little.
  static absl::StatusOr<Bytes> Allocate(size_t size);
  static Bytes Copy(const void* data, size_t size);

  const std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  std::string_view view() const { return {reinterpret_cast<const char*>(data_), size_}; }
  const ByteOwner* owner() const { return owner_.get(); }

  // Only for filling what Allocate returned, before it is shared.
  std::byte* mutable_data() { return const_cast<std::byte*>(data_); }

  Bytes Slice(size_t offset, size_t size) const { return {owner_, data_ + offset, size}; }

 private:
  std::shared_ptr<const ByteOwner> owner_;
  const std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_BASE_BYTES_H_
