#ifndef FOLDC_COMPILER_DIM_H_
#define FOLDC_COMPILER_DIM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  const Polynomial* expression() const { return expression_.get(); }

  // Whether both are the same for every input. Never true of an unknown dim.
  bool SurelyEquals(const Dim& other) const;
  bool SurelyAtLeast(int64_t bound) const;

  // The model's dimension names that this depends on.
  std::vector<std::string> NamedSymbols() const;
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
  static Dim Min(const Dim& a, const Dim& b);
  static Dim Max(const Dim& a, const Dim& b);
  // The size that broadcasting gives wherever it is valid. Nothing if it never is.
  static std::optional<Dim> Broadcast(const Dim& a, const Dim& b);

 private:
  std::optional<int64_t> number_;
  std::shared_ptr<const Polynomial> expression_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_DIM_H_
