#include "compiler/base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <system_error>

#include "compiler/base/deferred.h"
#include "compiler/base/file_watch.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

// A model may have a file for each weight, and a process few descriptors.
constexpr int kMaxOpenFiles = 64;
std::atomic<int> open_files = 0;

struct Mapping final : ByteOwner {
  Mapping(void* address, size_t length, int file)
      : start(static_cast<std::byte*>(address)), size(length), descriptor(file) {
    if (++open_files > kMaxOpenFiles) CloseFile();
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() override {
    EndWatch(watch);
    munmap(start, size);
    if (descriptor >= 0) CloseFile();
  }

  void CloseFile() {
    close(std::exchange(descriptor, -1));
    --open_files;
  }

  std::byte* start;
  size_t size;
  int descriptor;
  WatchedFile* watch = nullptr;
};

const Mapping* MappingOf(const Bytes& bytes) { return dynamic_cast<const Mapping*>(bytes.owner()); }

absl::Status CannotRead(int error) {
  return Invalid("cannot read the file: ", std::generic_category().message(error));
}

absl::StatusOr<Bytes> ReadAndClose(int descriptor) {
  std::string content;
  std::array<char, 1 << 16> block;
  ssize_t count = 0;
  while ((count = read(descriptor, block.data(), block.size())) > 0) {
    content.append(block.data(), count);
  }
  const int error = errno;
  close(descriptor);
  if (count < 0) return CannotRead(error);
  return Bytes::Copy(content.data(), content.size());
}

absl::StatusOr<std::shared_ptr<Mapping>> Map(int descriptor, size_t size) {
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address != MAP_FAILED) return std::make_shared<Mapping>(address, size, descriptor);
  const int error = errno;
  close(descriptor);
  return CannotRead(error);
}

absl::StatusOr<Bytes> Open(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return WithRemedy(CannotRead(errno), "check the path and its permissions");
  struct stat about{};
  const bool known = fstat(descriptor, &about) == 0;
  if (known && S_ISCHR(about.st_mode)) {
    close(descriptor);
    return Invalid("it is a device, not a file");
  }
  if (!known || !S_ISREG(about.st_mode) || about.st_size == 0) return ReadAndClose(descriptor);
  FOLDC_ASSIGN_OR_RETURN(const auto mapping, Map(descriptor, about.st_size));
  mapping->watch = BeginWatch(path, about, mapping->start);
  return Bytes(mapping, mapping->start, mapping->size);
}

}  // namespace

absl::StatusOr<Bytes> MapFile(const std::filesystem::path& path) {
  absl::StatusOr<Bytes> bytes = Open(path);
  if (!bytes.ok()) return WithSubject(bytes.status(), path.string());
  return bytes;
}

absl::StatusOr<Bytes> MapDescriptor(int descriptor, size_t size) {
  FOLDC_ASSIGN_OR_RETURN(const auto mapping, Map(descriptor, size));
  return Bytes(mapping, mapping->start, size);
}

FilePlace PlaceOf(const Bytes& bytes) {
  const Mapping* mapping = MappingOf(bytes);
  if (mapping == nullptr) return {};
  return {.descriptor = mapping->descriptor, .offset = bytes.data() - mapping->start};
}

bool IsMapped(const Bytes& bytes) { return MappingOf(bytes) != nullptr; }

void ReleasePages(const Bytes& bytes) {
  const Mapping* mapping = MappingOf(bytes);
  if (mapping == nullptr) {
    ReleaseDeferred(bytes);
    return;
  }
  // A fault maps up to this much around the address, and the neighbours can fault again.
  constexpr size_t kBlock = size_t{2} << 20;
  const size_t offset = bytes.data() - mapping->start;
  const size_t begin = offset / kBlock * kBlock;
  const size_t end =
      std::min(mapping->size, (offset + bytes.size() + kBlock - 1) / kBlock * kBlock);
  madvise(mapping->start + begin, end - begin, MADV_DONTNEED);
}

}  // namespace foldc
