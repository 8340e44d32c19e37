// The representation of a symbolic Dim.
#ifndef FOLDC_COMPILER_IR_POLYNOMIAL_H_
#define FOLDC_COMPILER_IR_POLYNOMIAL_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "compiler/ir/dim.h"

namespace foldc {

// An integer that is not negative and that polynomials cannot express.
struct Symbol {
  enum class Kind : uint8_t { kNamed, kFresh, kQuotient, kMin, kMax, kBroadcast };

  Kind kind;
  std::string key;  // Equal for equal symbols, and only for those.
  std::string name;
  std::vector<Dim> operands;
  int64_t at_least = 0;
  int depth = 0;  // Of the symbols within its operands.
};

using SymbolPtr = std::shared_ptr<const Symbol>;

struct Monomial {
  int64_t coefficient;
  absl::InlinedVector<SymbolPtr, 2> factors;  // Sorted by key.
};

// Terms are sorted by their factors, which differ, and no coefficient is 0.
struct Polynomial {
  absl::InlinedVector<Monomial, 1> terms;
  std::optional<int64_t> at_least;  // Known from where it came. Equality ignores it.
};

Dim DimOf(SymbolPtr symbol);

// What `dim` is never below, if opening at most `depth` symbols in a row finds that.
std::optional<int64_t> LowerBound(const Dim& dim, int depth = 4);

// `dim`, for a caller who knows that it is never below `least`: "h-2" as the size of an axis is not
// negative. Sums, products and quotients remember that.
Dim Assuming(const Dim& dim, int64_t least);

// Equal for known dims that are surely equal, and only for those.
std::string KeyOfDim(const Dim& dim);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_POLYNOMIAL_H_
