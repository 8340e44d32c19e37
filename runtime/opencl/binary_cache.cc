#include "runtime/opencl/binary_cache.h"

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>

#include "runtime/base/checksum.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"

namespace foldc::runtime {
namespace {

constexpr std::string_view kEntryExtension = ".foldc-binary";
constexpr uintmax_t kMostCachedBytes = uintmax_t{1} << 30;

std::string EntryPath(const std::string& folder, const std::string& key) {
  return folder + "/" + std::to_string(Checksum(key)) + std::string(kEntryExtension);
}

// An entry is this line, then the binary. Its checksum covers the key anew, with another seed.
std::string EntryHeading(const std::string& key, std::string_view binary) {
  return "foldc binary 1 " + std::to_string(Checksum(binary, Checksum(key, 1))) + "\n";
}

}  // namespace

void TrimCache(const std::string& folder, std::string_view extension, uintmax_t most_bytes) {
  namespace fs = std::filesystem;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::directory_iterator();
       entry.increment(failure)) {
    if (entry->path().extension() != extension) continue;
    newest_first.emplace(entry->last_write_time(failure), entry->path());
    if (failure) return;
  }
  uintmax_t kept_bytes = 0;
  for (const auto& entry : newest_first) {
    const uintmax_t bytes = fs::file_size(entry.second, failure);
    if (failure) return;
    if (kept_bytes + bytes <= most_bytes) {
      kept_bytes += bytes;
    } else {
      fs::remove(entry.second, failure);
    }
  }
}

std::string DefaultCacheFolder() {
  if (const char* folder = std::getenv("FOLDC_CACHE_DIR")) return folder;
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "/foldc"}, std::pair{"LOCALAPPDATA", "/foldc"},
        std::pair{"HOME", "/.cache/foldc"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder != '\0') return std::string(folder) + below;
  }
  return "";
}

std::string LoadBinary(const std::string& folder, const std::string& key) {
  std::string binary;
  std::string ignored;
  Guard(ignored, [&] {
    const FileContent file(EntryPath(folder, key));
    const size_t start = file.bytes().find('\n') + 1;
    const std::string_view stored = file.bytes().substr(start);
    if (file.bytes().substr(0, start) == EntryHeading(key, stored)) binary = stored;
  });
  return binary;
}

void StoreBinary(const std::string& folder, const std::string& key, const std::string& binary) {
  std::string ignored;
  Guard(ignored, [&] {
    std::error_code writing_fails_too;
    std::filesystem::create_directories(folder, writing_fails_too);
    ReplaceFile(EntryPath(folder, key), {EntryHeading(key, binary), binary});
    TrimCache(folder, kEntryExtension, kMostCachedBytes);
  });
}

}  // namespace foldc::runtime
