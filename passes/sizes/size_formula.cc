#include "passes/sizes/size_formula.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace foldc {
namespace {

// A mistake gives an unknown dim, which all arithmetic hands on.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Dim Whole() {
    const Dim value = Sum();
    return absl::StripAsciiWhitespace(rest_).empty() ? value : Dim();
  }

 private:
  bool Take(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  Dim Sum() {
    for (Dim value = Product();;) {
      const bool adds = Take("+");
      if (!adds && !Take("-")) return value;
      value = adds ? value + Product() : value - Product();
    }
  }

  Dim Product() {
    for (Dim value = Factor();;) {
      const bool multiplies = Take("*");
      if (!multiplies && !Take("//") && !Take("/")) return value;
      const Dim operand = Factor();
      if (multiplies) {
        value = value * operand;
      } else {
        value = operand.number() > 0 ? value.FloorDividedBy(operand.number()) : Dim();
      }
    }
  }

  Dim Factor() {
    if (Take("(") || Take("floor(")) {
      const Dim value = Sum();
      return Take(")") ? value : Dim();
    }
    const auto is_in_word = [](char letter) {
      return absl::ascii_isalnum(letter) || letter == '_';
    };
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
    rest_.remove_prefix(word.size());
    if (int64_t number = 0; absl::SimpleAtoi(word, &number)) return number;
    return word.empty() ? Dim() : Dim::Named(word);
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Dim> ParseSizeFormula(std::string_view name) {
  constexpr size_t kLongest = 256;
  // "batch-size" is a name, not a difference.
  if (name.size() > kLongest || name.find_first_of("+*/ ") == std::string_view::npos) {
    return std::nullopt;
  }
  const Dim formula = Parser(name).Whole();
  return formula.is_symbolic() ? std::optional(formula) : std::nullopt;
}

}  // namespace foldc
