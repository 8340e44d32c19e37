#ifndef FOLDC_COMPILER_IO_SUBNORMALS_H_
#define FOLDC_COMPILER_IO_SUBNORMALS_H_

#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace foldc {

// ONNX's parser throws on a subnormal number. So each passes through it as a stand-in: a large
// float that the text does not hold.
class Subnormals {
 public:
  explicit Subnormals(std::string_view original);

  const std::string& text() const { return text_; }
  bool empty() const { return by_stand_in_.empty(); }

  template <typename Real>
  Real Restored(Real parsed) const {
    const auto found = by_stand_in_.find(static_cast<double>(parsed));
    return found == by_stand_in_.end() ? parsed : static_cast<Real>(found->second);
  }

 private:
  std::string text_;
  absl::flat_hash_map<double, double> by_stand_in_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_SUBNORMALS_H_
