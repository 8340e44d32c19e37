#ifndef FOLDC_COMPILER_IO_ATOMIC_FILE_H_
#define FOLDC_COMPILER_IO_ATOMIC_FILE_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "compiler/base/bytes.h"

namespace foldc {

class Parts;

// An output that appears whole or not at all: until Commit, what is at the path stays untouched.
// That holds across a power cut too. Errors name the path.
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
  // The whole content, in place of any other Write.
  absl::Status WriteAll(const Parts& parts);
  // Waits until the content is on the disk. Flush all of several outputs before committing any.
  absl::Status Flush();
  absl::Status Commit();
  void MakeExecutable() const;

  // Gives the content a second name, which the caller removes.
  absl::Status LinkAs(const std::filesystem::path& other);

  int64_t size() const { return size_; }
  bool is_stream() const { return is_stream_; }

 private:
  AtomicFile(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  absl::Status WriteThrough(std::string_view text);
  absl::Status EmptyBuffer();
  void StartWriteBack();
  absl::Status Failure() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty while the file has no name.
  int descriptor_;
  bool is_stream_ = false;  // A device or a pipe, written in place.
  std::string buffer_;
  int64_t size_ = 0;
  int64_t written_back_ = 0;  // Bytes that are on their way to the disk.
  int64_t flushed_ = -1;      // Bytes that have arrived.
};

absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view content);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_ATOMIC_FILE_H_
