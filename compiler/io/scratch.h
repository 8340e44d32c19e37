// Hidden files beside an output. A run locks those that it uses, and a later run in the folder
// removes those whose run was killed.
#ifndef FOLDC_COMPILER_IO_SCRATCH_H_
#define FOLDC_COMPILER_IO_SCRATCH_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace foldc {

// "." for a bare name.
std::filesystem::path FolderOf(const std::filesystem::path& path);

// Text that no other call returns, in any process.
std::string UniqueText();

// An unused name in `folder`. What gets it must be claimed, and stay open.
std::filesystem::path ScratchName(const std::filesystem::path& folder);
void Claim(int descriptor);

// Looks at each folder once in a process.
void RemoveLitter(const std::filesystem::path& folder);

// While it lives, no other run of foldc replaces a group of files in the folder.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

// A new folder inside `parent`, which goes with all that it holds.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  // If it could not be made, writing there fails.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_SCRATCH_H_
