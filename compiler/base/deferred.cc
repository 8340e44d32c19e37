#include "compiler/base/deferred.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "compiler/base/mapped_file.h"

namespace foldc {
namespace {

constexpr size_t kSmallestDeferred = size_t{32} << 10;
// Each takes a mapping, of which a process may have about 65,000.
constexpr size_t kMostDeferred = 16'000;
// Bytes that are read again and again stay, or a run could take quadratic time.
constexpr int kMostComputations = 3;

void* Reserve(void* address, size_t size) {
  const int place = address == nullptr ? 0 : MAP_FIXED;
  return mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | place, -1, 0);
}

class Region;

// The handler may lock this: the fault comes from a read of the bytes, which no holder makes.
struct Registry {
  std::mutex mutex;
  std::map<const std::byte*, const Region*, std::greater<>> by_start;
  struct sigaction earlier_action{};
};
Registry* registry = nullptr;  // Never freed. Null unless deferring is allowed.

class Region final : public ByteOwner {
 public:
  Region(void* start, Bytes source, size_t element_size, Recipe recipe)
      : start_(static_cast<std::byte*>(start)),
        source_(std::move(source)),
        element_size_(element_size),
        recipe_(std::move(recipe)) {
    const std::scoped_lock lock(registry->mutex);
    registry->by_start[start_] = this;
  }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() override {
    const std::scoped_lock lock(registry->mutex);
    registry->by_start.erase(start_);
    munmap(start_, size());
  }

  size_t size() const { return source_.size(); }
  const std::byte* end() const { return start_ + size(); }

  void Copy(const std::byte* from, std::span<std::byte> out) const {
    const size_t total = out.size();
    for (size_t offset = from - start_; !out.empty();) {
      const size_t skipped = offset % element_size_;
      size_t count = out.size() / element_size_ * element_size_;
      if (skipped == 0 && count > 0) {
        recipe_(offset, out.first(count));
      } else {
        std::vector<std::byte> element(element_size_);
        recipe_(offset - skipped, element);
        count = std::min(out.size(), element_size_ - skipped);
        std::memcpy(out.data(), element.data() + skipped, count);
      }
      offset += count;
      out = out.subspan(count);
    }
    // Any piece may read all of the source, so that goes once as much has been made.
    const size_t before = copied_.fetch_add(total);
    if (before / size() != (before + total) / size()) ReleasePages(source_);
  }

  // Under the registry's lock. The bytes appear at once, so no other thread sees a part of them.
  bool Compute() const {
    if (is_resident_) return true;
    void* memory =
        mmap(nullptr, size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    madvise(memory, size(), MADV_HUGEPAGE);
    recipe_(0, {static_cast<std::byte*>(memory), size()});
    ReleasePages(source_);
    ++computations_;
    is_resident_ = mremap(memory, size(), size(), MREMAP_MAYMOVE | MREMAP_FIXED, start_) == start_;
    return is_resident_;
  }

  void Release() const {
    ReleasePages(source_);
    const std::scoped_lock lock(registry->mutex);
    if (is_resident_ && computations_ < kMostComputations) {
      is_resident_ = Reserve(start_, size()) == MAP_FAILED;
    }
  }

 private:
  std::byte* start_;
  Bytes source_;
  size_t element_size_;
  Recipe recipe_;
  mutable std::atomic<size_t> copied_ = 0;
  mutable bool is_resident_ = false;
  mutable int computations_ = 0;
};

const Region* RegionOf(const Bytes& bytes) { return dynamic_cast<const Region*>(bytes.owner()); }

void OnFault(int number, siginfo_t* fault, void* /*context*/) {
  const auto* address = static_cast<const std::byte*>(fault->si_addr);
  const std::scoped_lock lock(registry->mutex);
  const auto found = registry->by_start.lower_bound(address);
  if (fault->si_code <= 0 || found == registry->by_start.end() || address >= found->second->end()) {
    sigaction(number, &registry->earlier_action, nullptr);
    std::ignore = std::raise(number);
  } else if (!found->second->Compute()) {
    constexpr std::string_view kMessage = "error: out of memory\n";
    std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(1);
  }
}

}  // namespace

void AllowDeferring() {
  if (registry != nullptr) return;
  registry = new Registry();
  struct sigaction action{};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &registry->earlier_action);
}

bool ShouldDeferFrom(const Bytes& source) {
  if (registry == nullptr || source.size() < kSmallestDeferred || IsDeferred(source)) return false;
  const std::scoped_lock lock(registry->mutex);
  return registry->by_start.size() < kMostDeferred;
}

std::optional<Bytes> Defer(const Bytes& source, size_t element_size, Recipe recipe) {
  void* start = Reserve(nullptr, source.size());
  if (start == MAP_FAILED) return std::nullopt;
  return Bytes(std::make_shared<Region>(start, source, element_size, std::move(recipe)),
               static_cast<const std::byte*>(start), source.size());
}

bool IsDeferred(const Bytes& bytes) { return RegionOf(bytes) != nullptr; }

void CopyOut(const Bytes& bytes, std::byte* to) {
  if (const Region* region = RegionOf(bytes)) {
    region->Copy(bytes.data(), {to, bytes.size()});
    return;
  }
  const FilePlace place = PlaceOf(bytes);
  if (bytes.size() == 0 ||
      (place.descriptor >= 0 &&
       std::cmp_equal(pread(place.descriptor, to, bytes.size(), place.offset), bytes.size()))) {
    return;
  }
  std::memcpy(to, bytes.data(), bytes.size());
  ReleasePages(bytes);
}

void ReleaseDeferred(const Bytes& bytes) {
  // A reader that gives back piece after piece is done only at the end.
  const Region* region = RegionOf(bytes);
  if (region != nullptr && bytes.data() + bytes.size() == region->end()) region->Release();
}

}  // namespace foldc
