#include "compiler/io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "compiler/base/file_watch.h"
#include "compiler/base/mapped_file.h"
#include "compiler/base/status.h"
#include "compiler/io/parts.h"
#include "compiler/io/scratch.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferBytes = size_t{256} << 10;
constexpr size_t kSmallestDirectWrite = size_t{32} << 10;
constexpr size_t kPiece = size_t{8} << 20;
constexpr mode_t kNewFileMode = 0666;

std::string_view RemedyFor(int error) {
  if (error == EFBIG) {
    return "raise the limit on file size (ulimit -f), or write to a disk that takes larger files";
  }
  if (error == ENOSPC || error == EDQUOT) return "free some space, or write to another disk";
  return "name a file in a folder that exists and that you may write to";
}

absl::Status CannotWrite(const fs::path& path, int error) {
  return WithSubject(
      WithRemedy(Invalid("cannot write the file: ", std::generic_category().message(error)),
                 RemedyFor(error)),
      path.string());
}

std::string DescriptorPath(int descriptor) { return absl::StrCat("/proc/self/fd/", descriptor); }

// These are links to whatever a descriptor refers to, and must not be replaced themselves.
bool NamesADescriptor(std::string_view path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

// A file without a name leaves nothing behind when the process is killed.
int OpenNameless(const fs::path& path) {
  const int descriptor =
      open(FolderOf(path).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
  if (descriptor < 0 || access(DescriptorPath(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
  return -1;
}

// Makes the renames in it last, in their order. Not every file system can.
void SyncFolder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

absl::StatusOr<AtomicFile> AtomicFile::Create(const fs::path& path) {
  struct stat earlier{};
  const bool exists = stat(path.c_str(), &earlier) == 0;
  AtomicFile file(path, -1);
  if (exists && (!S_ISREG(earlier.st_mode) || NamesADescriptor(path.native()))) {
    file.is_stream_ = true;
    file.descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (file.descriptor_ = OpenNameless(path); file.descriptor_ < 0) {
    file.temporary_ = ScratchName(FolderOf(path));
    file.descriptor_ =
        open(file.temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode);
  }
  if (file.descriptor_ < 0) return file.Failure();
  if (file.is_stream_) return file;
  Claim(file.descriptor_);
  if (exists) fchmod(file.descriptor_, earlier.st_mode & ACCESSPERMS);
  RemoveLitter(FolderOf(path));
  return file;
}

AtomicFile::AtomicFile(AtomicFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      descriptor_(std::exchange(other.descriptor_, -1)),
      is_stream_(other.is_stream_),
      buffer_(std::move(other.buffer_)),
      size_(other.size_),
      written_back_(other.written_back_),
      flushed_(other.flushed_) {}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status AtomicFile::Failure() const { return CannotWrite(path_, errno); }

absl::Status AtomicFile::WriteThrough(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(descriptor_, text.data(), text.size());
    if (count < 0 && errno != EINTR) return Failure();
    if (count > 0) text.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::EmptyBuffer() {
  FOLDC_RETURN_IF_ERROR(WriteThrough(buffer_));
  buffer_.clear();
  return absl::OkStatus();
}

// The disk works while the rest is copied, so that Flush has little to wait for.
void AtomicFile::StartWriteBack() {
  const int64_t whole = size_ / static_cast<int64_t>(kPiece) * static_cast<int64_t>(kPiece);
  if (is_stream_ || whole == written_back_) return;
  sync_file_range(descriptor_, written_back_, whole - written_back_, SYNC_FILE_RANGE_WRITE);
  written_back_ = whole;
}

absl::Status AtomicFile::Flush() {
  FOLDC_RETURN_IF_ERROR(EmptyBuffer());
  if (flushed_ == size_) return absl::OkStatus();
  FOLDC_RETURN_IF_ERROR(CheckMappedFiles());
  if (!is_stream_ && fsync(descriptor_) != 0 && errno != EINVAL) return Failure();
  flushed_ = size_;
  return absl::OkStatus();
}

void AtomicFile::MakeExecutable() const {
  struct stat about{};
  if (is_stream_ || fstat(descriptor_, &about) != 0) return;
  const mode_t readers = about.st_mode & (S_IRUSR | S_IRGRP | S_IROTH);
  fchmod(descriptor_, (about.st_mode & ACCESSPERMS) | (readers >> 2));
}

absl::Status AtomicFile::Write(std::string_view text) {
  size_ += std::ssize(text);
  if (text.size() < kSmallestDirectWrite) {
    buffer_ += text;
    return buffer_.size() < kBufferBytes ? absl::OkStatus() : EmptyBuffer();
  }
  FOLDC_RETURN_IF_ERROR(EmptyBuffer());
  FOLDC_RETURN_IF_ERROR(WriteThrough(text));
  StartWriteBack();
  return absl::OkStatus();
}

absl::Status AtomicFile::Write(const Bytes& bytes) {
  if (bytes.size() < kSmallestDirectWrite || !IsMapped(bytes)) return Write(bytes.view());
  FOLDC_RETURN_IF_ERROR(EmptyBuffer());
  const FilePlace place = PlaceOf(bytes);
  size_t done = 0;
  for (off64_t offset = place.offset; place.descriptor >= 0 && done < bytes.size();) {
    const ssize_t count = copy_file_range(place.descriptor, &offset, descriptor_, nullptr,
                                          std::min(kPiece, bytes.size() - done), 0);
    if (count <= 0) break;  // Another file system, or an error that plain writing will report.
    done += count;
    size_ += count;
    StartWriteBack();
  }
  for (; done < bytes.size(); done += kPiece) {
    const Bytes piece = bytes.Slice(done, std::min(kPiece, bytes.size() - done));
    FOLDC_RETURN_IF_ERROR(Write(piece.view()));
    ReleasePages(piece);
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::WriteAll(const Parts& parts) {
  constexpr size_t kSmallestForThreads = size_t{1} << 20;
  if (!is_stream_ && parts.size() >= kSmallestForThreads) {
    size_ = std::ssize(parts);
    const int error = parts.WriteTo(descriptor_);
    return error == 0 ? absl::OkStatus() : CannotWrite(path_, error);
  }
  std::string piece;
  for (size_t offset = 0; offset < parts.size(); offset += piece.size()) {
    piece.resize(std::min(kBufferBytes, parts.size() - offset));
    parts.CopyOut(offset, std::as_writable_bytes(std::span(piece)));
    FOLDC_RETURN_IF_ERROR(Write(piece));
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::LinkAs(const fs::path& other) {
  FOLDC_RETURN_IF_ERROR(Flush());
  const std::string source = temporary_.empty() ? DescriptorPath(descriptor_) : temporary_.string();
  if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, other.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    return Failure();
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::Commit() {
  FOLDC_RETURN_IF_ERROR(Flush());
  if (is_stream_) return absl::OkStatus();
  if (temporary_.empty()) {
    const fs::path name = ScratchName(FolderOf(path_));
    FOLDC_RETURN_IF_ERROR(LinkAs(name));
    temporary_ = name;
  }
  if (rename(temporary_.c_str(), path_.c_str()) != 0) return Failure();
  temporary_.clear();
  close(std::exchange(descriptor_, -1));
  SyncFolder(FolderOf(path_));
  return absl::OkStatus();
}

absl::Status WriteFileAtomically(const fs::path& path, std::string_view content) {
  FOLDC_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  FOLDC_RETURN_IF_ERROR(file.Write(content));
  return file.Commit();
}

}  // namespace foldc
