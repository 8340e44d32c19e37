#include "compiler/io/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <set>

#include "absl/strings/str_cat.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = ".foldc-scratch-";
constexpr int kJustOpen = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

// Between opening and locking, another run may have removed it.
bool IsStillAt(int descriptor, const fs::path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor, &held) == 0 && lstat(path.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

void RemoveIfUnclaimed(const fs::path& path) {
  const int descriptor = open(path.c_str(), kJustOpen);
  if (descriptor < 0) return;
  std::error_code ignored;
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && IsStillAt(descriptor, path)) {
    fs::remove_all(path, ignored);
  }
  close(descriptor);
}

}  // namespace

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

std::string UniqueText() {
  static std::atomic<int> count = 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return absl::StrCat(getpid(), "-", absl::Hex(now), "-", count++);
}

fs::path ScratchName(const fs::path& folder) {
  return folder / absl::StrCat(kPrefix, UniqueText());
}

void Claim(int descriptor) {
  while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR) continue;
}

void RemoveLitter(const fs::path& folder) {
  static std::mutex mutex;
  static auto* const kSeen = new std::set<fs::path>();
  if (const std::scoped_lock lock(mutex); !kSeen->insert(folder).second) return;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(kPrefix)) RemoveIfUnclaimed(entry->path());
  }
}

// Not a lock on the folder itself, which the script that started foldc may hold.
FolderLock::FolderLock(const fs::path& folder) : path_(folder / absl::StrCat(kPrefix, "lock")) {
  do {
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, DEFFILEMODE);
    if (descriptor_ < 0) descriptor_ = open(path_.c_str(), kJustOpen);  // Another user's.
    if (descriptor_ < 0) return;  // Then the outputs cannot be written either, and say why.
    Claim(descriptor_);
  } while (!IsStillAt(descriptor_, path_));
}

FolderLock::~FolderLock() {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(descriptor_);
}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  RemoveLitter(parent);
  do {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
    path_ = ScratchName(parent);
    if (mkdir(path_.c_str(), S_IRWXU) != 0) return;
    descriptor_ = open(path_.c_str(), kJustOpen);
    if (descriptor_ < 0 && errno != ENOENT) return;
    Claim(descriptor_);
  } while (!IsStillAt(descriptor_, path_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace foldc
