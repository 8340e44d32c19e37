#ifndef FOLDC_COMPILER_IO_PARTS_H_
#define FOLDC_COMPILER_IO_PARTS_H_

#include <span>
#include <string_view>
#include <vector>

#include "compiler/base/bytes.h"

namespace foldc {

// The content of a file, as the places in memory that it is gathered from.
class Parts {
 public:
  void Add(Bytes bytes);
  // `text` must outlive this.
  void Add(std::string_view text);

  size_t size() const { return ends_.empty() ? 0 : ends_.back(); }
  // Several threads may do this at once.
  void CopyOut(size_t offset, std::span<std::byte> out) const;

  // Fills an empty regular file, on several threads and past the page cache where the file system
  // allows that. Returns 0 or an errno.
  int WriteTo(int descriptor) const;

 private:
  std::vector<Bytes> parts_;
  std::vector<size_t> ends_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_PARTS_H_
