#ifndef FOLDC_COMPILER_IO_ATOMIC_FILE_H_
#define FOLDC_COMPILER_IO_ATOMIC_FILE_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "compiler/base/bytes.h"

namespace foldc {

// An output that appears whole or not at all: until Commit, what is at the path stays untouched.
// For several outputs, write and Flush them all, then commit them all. Errors name the path.
class AtomicFile {
 public:
  // The folder must exist.
  static absl::StatusOr<AtomicFile> Create(const std::filesystem::path& path);

  AtomicFile(AtomicFile&& other) noexcept;
  AtomicFile& operator=(AtomicFile&&) = delete;
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  absl::Status Write(std::string_view text);
  // Copies mapped bytes without making them resident.
  absl::Status Write(const Bytes& bytes);
  absl::Status Flush();
  absl::Status Commit();

  // Gives the content a second name, which the caller removes.
  absl::Status LinkAs(const std::filesystem::path& other);

  int64_t size() const { return size_; }

 private:
  AtomicFile(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  absl::Status WriteThrough(std::string_view text);
  absl::Status Failure() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty while the file has no name.
  int descriptor_;
  bool is_stream_ = false;  // A device or a pipe, written in place.
  std::string buffer_;
  int64_t size_ = 0;
};

absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view content);

// An unused, hidden name in the folder of `path`.
std::filesystem::path TemporaryNameBeside(const std::filesystem::path& path);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_ATOMIC_FILE_H_
