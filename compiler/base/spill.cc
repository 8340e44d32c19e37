#include "compiler/base/spill.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "compiler/base/mapped_file.h"
#include "compiler/base/status.h"

namespace foldc {

Spill::Spill(const std::string& folder) {
  if (folder.empty()) return;
  descriptor_ = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

Spill::~Spill() {
  if (is_on_disk()) close(descriptor_);
}

void Spill::Write(std::string_view bytes) {
  while (error_ == 0 && !bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) error_ = errno;
    if (count <= 0) continue;
    bytes.remove_prefix(count);
    written_ += count;
  }
}

void Spill::Append(std::string_view bytes) {
  constexpr size_t kBufferBytes = size_t{256} << 10;
  if (!is_on_disk() || buffer_.size() + bytes.size() < kBufferBytes) {
    buffer_ += bytes;
    return;
  }
  Write(buffer_);
  buffer_.clear();
  Write(bytes);
}

absl::StatusOr<Bytes> Spill::Finish() {
  if (written_ == 0 && error_ == 0) return Bytes::Copy(buffer_.data(), buffer_.size());
  Write(buffer_);
  if (error_ == 0) return MapDescriptor(std::exchange(descriptor_, -1), written_);
  return WithRemedy(
      Invalid("cannot write beside the output: ", std::generic_category().message(error_)),
      "free some space, or write to another disk");
}

}  // namespace foldc
