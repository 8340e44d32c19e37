#ifndef FOLDC_COMPILER_BASE_MAPPED_FILE_H_
#define FOLDC_COMPILER_BASE_MAPPED_FILE_H_

#include <filesystem>

#include "compiler/base/bytes.h"

namespace foldc {

// The content of a file, read as it is touched. A pipe is read at once. Errors name `path`.
absl::StatusOr<Bytes> MapFile(const std::filesystem::path& path);

// Maps the first `size` bytes of an open file, and takes the descriptor over.
absl::StatusOr<Bytes> MapDescriptor(int descriptor, size_t size);

// Where mapped bytes lie, so that the kernel can copy them.
struct FilePlace {
  int descriptor = -1;  // -1 if the file is no longer open.
  int64_t offset = 0;
};
FilePlace PlaceOf(const Bytes& bytes);

bool IsMapped(const Bytes& bytes);

// Gives back the resident pages of mapped or deferred `bytes`, which stay readable. Does nothing
// to others.
void ReleasePages(const Bytes& bytes);

}  // namespace foldc

#endif  // FOLDC_COMPILER_BASE_MAPPED_FILE_H_
