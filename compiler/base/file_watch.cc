#include "compiler/base/file_watch.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string>
#include <tuple>

#include "compiler/base/status.h"

namespace foldc {

// Never freed, so that the signal's handler needs no lock.
struct WatchedFile {
  std::filesystem::path path;
  struct stat about{};
  uintptr_t start = 0;
  std::string message;
  std::atomic<bool> is_mapped = true;
  std::atomic<bool> has_changed = false;
  WatchedFile* next = nullptr;
};

namespace {

std::atomic<bool> is_watching = false;
std::atomic<WatchedFile*> newest = nullptr;

absl::Status Changed(const std::filesystem::path& path) {
  return WithSubject(WithRemedy(Invalid("the file changed while foldc was reading it"),
                                "run foldc again once the program that writes it has finished"),
                     path.string());
}

// A file that has been replaced by another of the same name is still whole.
void Examine(WatchedFile& file) {
  struct stat now{};
  const struct stat& then = file.about;
  if (file.is_mapped && stat(file.path.c_str(), &now) == 0 && now.st_dev == then.st_dev &&
      now.st_ino == then.st_ino &&
      std::tie(now.st_size, now.st_mtim.tv_sec, now.st_mtim.tv_nsec) !=
          std::tie(then.st_size, then.st_mtim.tv_sec, then.st_mtim.tv_nsec)) {
    file.has_changed = true;
  }
}

void OnBusError(int number, siginfo_t* fault, void* /*context*/) {
  const auto address = reinterpret_cast<uintptr_t>(fault->si_addr);
  for (const WatchedFile* file = newest; file != nullptr; file = file->next) {
    if (!file->is_mapped || address - file->start >= static_cast<size_t>(file->about.st_size)) {
      continue;
    }
    static std::atomic_flag is_reported;
    while (is_reported.test_and_set()) pause();
    std::ignore = write(STDERR_FILENO, file->message.data(), file->message.size());
    _exit(1);
  }
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

}  // namespace

void WatchMappedFiles() {
  is_watching = true;
  struct sigaction action{};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

absl::Status CheckMappedFiles() {
  for (WatchedFile* file = newest; file != nullptr; file = file->next) {
    Examine(*file);
    if (file->has_changed) return Changed(file->path);
  }
  return absl::OkStatus();
}

WatchedFile* BeginWatch(const std::filesystem::path& path, const struct stat& about,
                        const void* start) {
  if (!is_watching) return nullptr;
  auto* file = new WatchedFile{.path = path,
                               .about = about,
                               .start = reinterpret_cast<uintptr_t>(start),
                               .message = absl::StrCat("error: ", FormatError(Changed(path)), "\n"),
                               .next = newest};
  while (!newest.compare_exchange_weak(file->next, file)) continue;
  return file;
}

void EndWatch(WatchedFile* file) {
  if (file == nullptr) return;
  Examine(*file);
  file->is_mapped = false;
}

}  // namespace foldc
