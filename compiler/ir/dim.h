#ifndef FOLDC_COMPILER_IR_DIM_H_
#define FOLDC_COMPILER_IR_DIM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"

namespace foldc {

struct Polynomial;

// An integer as far as it is known ahead of time: a number, an expression of symbols ("2*batch"),
// or unknown. It is a dimension's size, or an element of a shape tensor. Symbols are not negative.
class Dim {
 public:
  Dim() = default;                          // Unknown.
  Dim(int64_t number) : number_(number) {}  // NOLINT(google-explicit-constructor)
  explicit Dim(std::shared_ptr<const Polynomial> expression) : expression_(std::move(expression)) {}

  // A dimension that the model names. Equal names give equal dims.
  static Dim Named(std::string_view name);
  // A size that nothing is known of, but that equals itself.
  static Dim Fresh();

  bool is_number() const { return number_.has_value(); }
  bool is_symbolic() const { return expression_ != nullptr; }
  bool is_unknown() const { return !is_number() && !is_symbolic(); }
  bool Is(int64_t number) const { return number_ == number; }
  int64_t number() const { return number_.value_or(-1); }
  // For a dim that must be a number: anything else throws.
  int64_t Fixed() const { return number_.value(); }
  const Polynomial* expression() const { return expression_.get(); }

  // Whether both are the same for every input. Never true of an unknown dim.
  bool SurelyEquals(const Dim& other) const;
  // The same, so != says only that they may differ.
  friend bool operator==(const Dim& a, const Dim& b) { return a.SurelyEquals(b); }
  bool SurelyAtLeast(int64_t bound) const;

  // The model's dimension names that this depends on.
  std::vector<std::string> NamedSymbols() const;
  // The named and fresh dims that this depends on, each once.
  std::vector<Dim> Roots() const;
  // With each of those replaced.
  Dim Substituted(absl::FunctionRef<Dim(const Dim& root)> replace) const;
  // The name, if this is exactly one named dimension; else empty.
  std::string_view name() const;
  std::string ToString() const;

  // Unknown if an operand is, or on overflow.
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  // Nothing unless `divisor` divides this for every input.
  std::optional<Dim> ExactlyDividedBy(const Dim& divisor) const;
  // Rounds down. `divisor` is positive.
  Dim FloorDividedBy(int64_t divisor) const;
  // The same for a dividend and a divisor that are not negative. By zero it gives zero.
  static Dim Quotient(const Dim& dividend, const Dim& divisor);
  static Dim Min(const Dim& a, const Dim& b);
  static Dim Max(const Dim& a, const Dim& b);
  // The size that broadcasting gives wherever it is valid. Nothing if it never is.
  static std::optional<Dim> Broadcast(const Dim& a, const Dim& b);

 private:
  std::optional<int64_t> number_;
  std::shared_ptr<const Polynomial> expression_;
};

using Dims = std::vector<Dim>;
using DimSpan = absl::Span<const Dim>;

inline Dims DimsOf(absl::Span<const int64_t> shape) { return {shape.begin(), shape.end()}; }
Dim Count(DimSpan dims);
inline Dim CeilDiv(const Dim& a, int64_t b) { return (a + (b - 1)).FloorDividedBy(b); }
// "[batch,3,224,224]"
std::string ShapeText(DimSpan dims);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_DIM_H_
