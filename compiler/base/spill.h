#ifndef FOLDC_COMPILER_BASE_SPILL_H_
#define FOLDC_COMPILER_BASE_SPILL_H_

#include <string>
#include <string_view>

#include "compiler/base/bytes.h"

namespace foldc {

// Collects bytes in a file without a name, where they take no memory.
class Spill {
 public:
  // They stay in memory if `folder` is empty or takes no such file.
  explicit Spill(const std::string& folder);
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;
  ~Spill();

  bool is_on_disk() const { return descriptor_ >= 0; }
  void Append(std::string_view bytes);
  // Once. Fails if the disk was full.
  absl::StatusOr<Bytes> Finish();

 private:
  void Write(std::string_view bytes);

  int descriptor_ = -1;
  int error_ = 0;
  size_t written_ = 0;
  std::string buffer_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_BASE_SPILL_H_
