#ifndef FOLDC_CODEGEN_SCHEDULE_UNREAD_SIZES_H_
#define FOLDC_CODEGEN_SCHEDULE_UNREAD_SIZES_H_

#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "codegen/ir/pipeline.h"
#include "compiler/ir/polynomial.h"

namespace foldc {

// Sizes that the device has computed and the host has not read. The host knows a bound of each, and
// so of all that follows from them; kernels can work out the values.
class UnreadSizes {
 public:
  // `value` is an int64. `bound` may follow from earlier ones.
  void Add(const Dim& root, Expr value, const Dim& bound);

  // Whether `size` follows from any.
  bool Decide(const Dim& size) const;
  // What the host knows that it does not exceed. Unknown if that outgrows a Dim.
  Dim Bound(const Dim& size) const { return RangeOf(size).second; }
  // As an int64 that a kernel computes.
  Expr ValueOf(const Dim& size) const;

 private:
  using Range = std::pair<Dim, Dim>;

  Range RangeOf(const Dim& size) const;
  Range RangeOf(const SymbolPtr& symbol) const;
  Expr ValueOf(const SymbolPtr& symbol) const;

  absl::flat_hash_set<std::string> roots_;
  // By the symbols' keys.
  mutable absl::flat_hash_map<std::string, Range> ranges_;
  mutable absl::flat_hash_map<std::string, Expr> values_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_UNREAD_SIZES_H_
