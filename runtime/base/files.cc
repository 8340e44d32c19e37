#include "runtime/base/files.h"

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <system_error>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::string LastSystemError() { return std::generic_category().message(errno); }

constexpr std::string_view kPartialPrefix = ".foldc-partial-";

// What a process left that was killed while it wrote.
void RemoveStalePartials(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  const auto stale = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code failure;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, failure);
       !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
    if (entry->path().filename().string().rfind(kPartialPrefix, 0) != 0) continue;
    std::error_code ignored;
    if (entry->last_write_time(ignored) < stale && !ignored) fs::remove(entry->path(), ignored);
  }
}

std::FILE* CreateNew(const std::filesystem::path& path) {
#ifdef _WIN32
  return std::fopen(path.string().c_str(), "wb");  // MinGW's C library refuses "x".
#else
  return std::fopen(path.string().c_str(), "wbx");
#endif
}

// Else a power cut could leave the new name without the content.
bool ReachesTheDisk(std::FILE* file) {
#if __has_include(<sys/mman.h>)
  return std::fflush(file) == 0 && (fsync(fileno(file)) == 0 || errno == EINVAL);
#else
  return std::fflush(file) == 0;
#endif
}

}  // namespace

FileContent::FileContent(const std::string& path) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) {
    Fail("cannot open it: " + LastSystemError());
    return;
  }
#if __has_include(<sys/mman.h>)
  std::error_code not_regular;
  const auto size = static_cast<size_t>(std::filesystem::file_size(path, not_regular));
  void* mapping =
      not_regular ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (mapping != MAP_FAILED) {
    mapping_ = mapping;
    bytes_ = {static_cast<const char*>(mapping), size};
    return;
  }
#endif
  char block[16384];
  while (const size_t count = std::fread(block, 1, sizeof(block), file.get())) {
    buffer_.append(block, count);
  }
  if (std::ferror(file.get()) != 0) Fail("cannot read it: " + LastSystemError());
  bytes_ = buffer_;
}

FileContent::~FileContent() {
#if __has_include(<sys/mman.h>)
  if (mapping_ != nullptr) munmap(mapping_, bytes_.size());
#endif
}

void ReplaceFile(const std::string& path, const std::vector<std::string_view>& parts) {
  std::filesystem::path temporary = path;
  RemoveStalePartials(temporary.parent_path());
  temporary.replace_filename(std::string(kPartialPrefix) + std::to_string(std::random_device()()));
  std::FILE* file = CreateNew(temporary);
  if (file == nullptr) return Fail("cannot write " + path + ": " + LastSystemError());
  bool written = true;
  for (const std::string_view part : parts) {
    written = written && (part.empty() || std::fwrite(part.data(), part.size(), 1, file) == 1);
  }
  written = written && ReachesTheDisk(file);
  std::error_code failure;
  if (std::fclose(file) != 0 || !written) failure.assign(errno, std::generic_category());
  if (!failure) std::filesystem::rename(temporary, path, failure);
  if (!failure) return;
  std::remove(temporary.string().c_str());
  Fail("cannot write " + path + ": " + failure.message());
}

}  // namespace foldc::runtime
