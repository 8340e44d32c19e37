#include "compiler/io/parts.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <future>

#include "compiler/base/deferred.h"

namespace foldc {
namespace {

constexpr size_t kBlock = 4096;  // Direct writes are of whole blocks.
constexpr size_t kSmallestPiece = size_t{256} << 10;
constexpr size_t kLargestPiece = size_t{2} << 20;
// Some compute while the others wait for the disk.
constexpr size_t kThreads = 4;

void SetDirect(int descriptor, bool is_direct) {
  fcntl(descriptor, F_SETFL, is_direct ? O_DIRECT : 0);
}

int WriteAt(int descriptor, size_t offset, std::span<const std::byte> bytes) {
  bool was_refused = false;
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count >= 0) {
      offset += count;
      bytes = bytes.subspan(count);
    } else if (errno == EINVAL && !std::exchange(was_refused, true)) {
      SetDirect(descriptor, false);  // The disk has larger blocks.
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace

void Parts::Add(Bytes bytes) {
  ends_.push_back(size() + bytes.size());
  parts_.push_back(std::move(bytes));
}

void Parts::Add(std::string_view text) {
  Add(Bytes(nullptr, reinterpret_cast<const std::byte*>(text.data()), text.size()));
}

void Parts::CopyOut(size_t offset, std::span<std::byte> out) const {
  for (size_t i = std::ranges::upper_bound(ends_, offset) - ends_.begin(); !out.empty(); ++i) {
    const size_t left = ends_[i] - offset;
    const size_t count = std::min(left, out.size());
    foldc::CopyOut(parts_[i].Slice(parts_[i].size() - left, count), out.data());
    offset += count;
    out = out.subspan(count);
  }
}

// An output has to reach the disk before it is named, and a stop in the page cache on the way
// costs three times the processor's time of gathering it.
int Parts::WriteTo(int descriptor) const {
  const size_t padded = (size() + kBlock - 1) / kBlock * kBlock;
  const size_t piece =
      std::clamp(padded / (4 * kThreads) / kBlock * kBlock, kSmallestPiece, kLargestPiece);
  // At least as much as Allocate puts in huge pages, which a disk reads fastest.
  absl::StatusOr<Bytes> buffers = Bytes::Allocate(std::max(kThreads * piece, 2 * kLargestPiece));
  if (!buffers.ok()) return ENOMEM;
  // Writes that extend a file take turns. If this fails, so will they.
  fallocate(descriptor, 0, 0, static_cast<off_t>(padded));
  SetDirect(descriptor, true);
  std::atomic<size_t> next = 0;
  std::atomic<int> error = 0;
  const auto work = [&](size_t thread) {
    const std::span buffer(buffers->mutable_data() + (thread * piece), piece);
    for (size_t offset = 0; error == 0 && (offset = next.fetch_add(piece)) < size();) {
      const std::span out = buffer.first(std::min(piece, padded - offset));
      const size_t filled = std::min(piece, size() - offset);
      CopyOut(offset, out.first(filled));
      std::ranges::fill(out.subspan(filled), std::byte{0});
      if (const int failure = WriteAt(descriptor, offset, out)) error = failure;
    }
  };
  std::vector<std::future<void>> others;
  for (size_t thread = 1; thread < kThreads; ++thread) {
    others.push_back(std::async(std::launch::async | std::launch::deferred, work, thread));
  }
  work(0);
  for (std::future<void>& other : others) other.get();
  SetDirect(descriptor, false);
  if (error != 0) return error;
  return ftruncate(descriptor, static_cast<off_t>(size())) == 0 ? 0 : errno;
}

}  // namespace foldc
