#include "compiler/ir/dim.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "compiler/ir/polynomial.h"

namespace foldc {
namespace {

// Larger expressions are enclosed in a symbol, and deeper ones are unknown. That bounds the cost of
// every operation.
constexpr size_t kMaxTerms = 64;
constexpr size_t kMaxFactors = 8;
constexpr int kMaxDepth = 96;
// A symbol that takes more to spell goes by a digest, since nesting can double it at each level.
constexpr size_t kMaxKeyLength = 160;

using Terms = decltype(Polynomial::terms);
using Kind = Symbol::Kind;

const std::string& KeyOf(const SymbolPtr& symbol) { return symbol->key; }

bool SameFactors(const Monomial& a, const Monomial& b) {
  return std::ranges::equal(a.factors, b.factors, {}, KeyOf, KeyOf);
}

Terms TermsOf(const Dim& dim) {
  if (dim.is_symbolic()) return dim.expression()->terms;
  return dim.Is(0) ? Terms() : Terms{{.coefficient = dim.number()}};
}

Dim SumOf(Terms terms) {
  std::ranges::sort(terms, [](const Monomial& a, const Monomial& b) {
    return std::ranges::lexicographical_compare(b.factors, a.factors, {}, KeyOf, KeyOf);
  });
  Terms sum;
  for (Monomial& term : terms) {
    if (term.factors.size() > kMaxFactors) return {};
    if (sum.empty() || !SameFactors(sum.back(), term)) {
      sum.push_back(std::move(term));
    } else if (int64_t& total = sum.back().coefficient;
               __builtin_add_overflow(total, term.coefficient, &total)) {
      return {};
    }
    if (sum.back().coefficient == 0) sum.pop_back();
  }
  if (sum.empty()) return 0;
  if (sum.size() == 1 && sum[0].factors.empty()) return sum[0].coefficient;
  if (sum.size() > kMaxTerms) return {};
  return Dim(std::make_shared<const Polynomial>(Polynomial{std::move(sum)}));
}

Dim NewSymbol(Symbol symbol) { return DimOf(std::make_shared<const Symbol>(std::move(symbol))); }

int DepthOf(const Dim& dim) {
  int depth = 0;
  if (!dim.is_symbolic()) return depth;
  for (const Monomial& term : dim.expression()->terms) {
    for (const SymbolPtr& factor : term.factors) depth = std::max(depth, factor->depth);
  }
  return depth;
}

std::string Digest(const std::string& text) {
  const std::hash<std::string> hash;
  return absl::StrCat("%", absl::Hex(hash(text)), absl::Hex(hash("%" + text)));
}

const Symbol* LoneSymbol(const Dim& dim) {
  if (!dim.is_symbolic()) return nullptr;
  const Terms& terms = dim.expression()->terms;
  const bool lone = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
  return lone ? terms[0].factors[0].get() : nullptr;
}

std::string Spell(const Dim& dim, std::string (*spell_symbol)(const Symbol&)) {
  if (!dim.is_symbolic()) return dim.is_number() ? absl::StrCat(dim.number()) : "?";
  std::string text;
  for (const Monomial& term : dim.expression()->terms) {
    std::vector<std::string> parts;
    if (term.coefficient != 1 || term.factors.empty()) {
      parts.push_back(absl::StrCat(term.coefficient));
    }
    for (const SymbolPtr& factor : term.factors) parts.push_back(spell_symbol(*factor));
    absl::StrAppend(&text, text.empty() || term.coefficient < 0 ? "" : "+",
                    absl::StrJoin(parts, "*"));
  }
  return text;
}

std::string Readable(const Symbol& symbol) {
  if (symbol.operands.empty()) return symbol.name;
  if (symbol.key.starts_with('%')) return absl::StrCat(symbol.name, "(...)");
  return absl::StrCat(symbol.name, "(", symbol.operands[0].ToString(), ",",
                      symbol.operands[1].ToString(), ")");
}

Dim Applied(Kind kind, std::string_view name, Dim a, Dim b, int64_t at_least) {
  std::string first = KeyOfDim(a);
  std::string second = KeyOfDim(b);
  const int depth = std::max(DepthOf(a), DepthOf(b)) + 1;
  if (depth > kMaxDepth) return {};
  if (kind != Kind::kQuotient && second < first) {
    std::swap(first, second);
    std::swap(a, b);
  }
  const std::string key = absl::StrCat(name, "(", first, ",", second, ")");
  return NewSymbol({.kind = kind,
                    .key = key.size() > kMaxKeyLength ? Digest(key) : key,
                    .name = std::string(name),
                    .operands = {std::move(a), std::move(b)},
                    .at_least = at_least,
                    .depth = depth});
}

bool HasOnlyPositiveTerms(const Terms& terms) {
  return std::ranges::all_of(terms, [](const Monomial& term) { return term.coefficient > 0; });
}

// The same size as one symbol, or as the difference of two.
Dim Enclosed(const Dim& sum) {
  if (!sum.is_symbolic() || LoneSymbol(sum) != nullptr) return sum;
  const Terms& terms = sum.expression()->terms;
  if (HasOnlyPositiveTerms(terms))
    return Applied(Kind::kMax, "max", sum, 0, LowerBound(sum).value_or(0));
  Terms added;
  Terms taken;
  for (const Monomial& term : terms) {
    if (term.coefficient == INT64_MIN) return {};
    (term.coefficient > 0 ? added : taken).push_back({std::abs(term.coefficient), term.factors});
  }
  const Dim difference = Enclosed(SumOf(std::move(added))) - Enclosed(SumOf(std::move(taken)));
  const std::optional<int64_t> least = LowerBound(sum);
  return least ? Assuming(difference, *least) : difference;
}

bool HasAssumption(const Dim& dim) { return dim.is_symbolic() && dim.expression()->at_least; }

// `result` is the sum or the product of `a` and `b`.
Dim KeepingAssumptions(Dim result, const Dim& a, const Dim& b, bool is_product) {
  if (!HasAssumption(a) && !HasAssumption(b)) return result;
  const std::optional<int64_t> first = LowerBound(a, 0);
  const std::optional<int64_t> second = LowerBound(b, 0);
  if (!first || !second || (is_product && std::min(*first, *second) < 0)) return result;
  const Dim least = is_product ? Dim(*first) * *second : Dim(*first) + *second;
  return least.is_number() ? Assuming(result, least.number()) : result;
}

// Whether `dim` is `kind` applied to `operand` and something else.
bool HasOperand(const Dim& dim, Kind kind, const Dim& operand) {
  const Symbol* symbol = LoneSymbol(dim);
  return symbol != nullptr && symbol->kind == kind &&
         (symbol->operands[0].SurelyEquals(operand) || symbol->operands[1].SurelyEquals(operand));
}

bool SurelyAtMost(const Dim& a, const Dim& b) {
  return (b - a).SurelyAtLeast(0) || HasOperand(a, Kind::kMin, b) || HasOperand(b, Kind::kMax, a);
}

// Whether `other` is 1 whenever `size` is, so that broadcasting them can only give `size`.
bool Absorbs(const Dim& size, const Dim& other) {
  if (size.SurelyAtLeast(2) || HasOperand(size, Kind::kBroadcast, other)) return true;
  return HasOperand(other, Kind::kMin, size) &&
         std::ranges::all_of(LoneSymbol(other)->operands, [&](const Dim& operand) {
           return operand.SurelyEquals(size) || operand.SurelyAtLeast(1);
         });
}

int64_t FloorQuotient(int64_t a, int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }

// In lowest terms and with one division, so that two halvings equal a quartering. The dividend's
// coefficients are positive and below the divisor.
Dim LowestQuotient(const Dim& dividend, int64_t divisor) {
  int64_t common = divisor;
  for (const Monomial& term : dividend.expression()->terms) {
    if (!term.factors.empty()) common = std::gcd(common, term.coefficient);
  }
  if (common > 1) return dividend.FloorDividedBy(common).FloorDividedBy(divisor / common);
  for (const Monomial& term : dividend.expression()->terms) {
    if (term.coefficient != 1 || term.factors.size() != 1) continue;
    const Symbol& inner = *term.factors[0];
    if (inner.kind != Kind::kQuotient || !inner.operands[1].is_number()) continue;
    const Dim& by = inner.operands[1];
    if (const int64_t both = (by * divisor).number(); both > 0 && both <= INT32_MAX) {
      return (inner.operands[0] + (by * (dividend - DimOf(term.factors[0])))).FloorDividedBy(both);
    }
  }
  return Applied(Kind::kQuotient, "div", dividend, divisor,
                 LowerBound(dividend).value_or(0) / divisor);
}

}  // namespace

Dim DimOf(SymbolPtr symbol) {
  Monomial term{.coefficient = 1, .factors = {std::move(symbol)}};
  return Dim(std::make_shared<const Polynomial>(Polynomial{{std::move(term)}}));
}

std::string KeyOfDim(const Dim& dim) {
  return Spell(dim, [](const Symbol& symbol) { return symbol.key; });
}

Dim Dim::Named(std::string_view name) {
  // The length keeps a name such as "a+b" apart from an expression.
  return NewSymbol({.kind = Kind::kNamed,
                    .key = absl::StrCat("$", name.size(), ":", name),
                    .name = std::string(name)});
}

Dim Dim::Fresh() {
  static std::atomic<int64_t> count = 0;
  // Padded, so that terms come in the same order whatever the process has counted before.
  return NewSymbol({.kind = Kind::kFresh,
                    .key = absl::StrCat("#", absl::Hex(count++, absl::kZeroPad12)),
                    .name = "?"});
}

bool Dim::SurelyEquals(const Dim& other) const {
  if (!is_symbolic() || !other.is_symbolic()) return is_number() && number_ == other.number_;
  return expression_ == other.expression_ ||
         std::ranges::equal(expression_->terms, other.expression_->terms,
                            [](const Monomial& a, const Monomial& b) {
                              return a.coefficient == b.coefficient && SameFactors(a, b);
                            });
}

std::string_view Dim::name() const {
  const Symbol* symbol = LoneSymbol(*this);
  if (symbol == nullptr || symbol->kind != Kind::kNamed) return {};
  return symbol->name;
}

std::string Dim::ToString() const { return Spell(*this, Readable); }

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return {};
  if (int64_t sum = 0; a.is_number() && b.is_number()) {
    return __builtin_add_overflow(a.number(), b.number(), &sum) ? Dim() : Dim(sum);
  }
  Terms terms = TermsOf(a);
  for (Monomial& term : TermsOf(b)) terms.push_back(std::move(term));
  // A sum of many sizes, such as of a detector's boxes of each class, goes on from one symbol.
  if (terms.size() > kMaxTerms && HasOnlyPositiveTerms(terms)) return Enclosed(a) + Enclosed(b);
  const bool is_long = terms.size() > kMaxTerms;
  const Dim sum = SumOf(std::move(terms));
  if (is_long && sum.is_unknown()) return Enclosed(a) + Enclosed(b);
  return KeepingAssumptions(sum, a, b, /*is_product=*/false);
}

Dim operator-(const Dim& a, const Dim& b) { return a + (b * -1); }

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return {};
  if (int64_t product = 0; a.is_number() && b.is_number()) {
    return __builtin_mul_overflow(a.number(), b.number(), &product) ? Dim() : Dim(product);
  }
  if (a.Is(1) || b.Is(1)) return a.Is(1) ? b : a;
  Terms terms;
  for (const Monomial& left : TermsOf(a)) {
    for (const Monomial& right : TermsOf(b)) {
      Monomial& term = terms.emplace_back();
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient)) return {};
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors), {}, KeyOf,
                         KeyOf);
    }
  }
  const bool is_long = terms.size() > kMaxTerms || std::ranges::any_of(terms, [](const auto& term) {
                         return term.factors.size() > kMaxFactors;
                       });
  const Dim product = SumOf(std::move(terms));
  if (is_long && product.is_unknown()) return Enclosed(a) * Enclosed(b);
  return KeepingAssumptions(product, a, b, /*is_product=*/true);
}

std::optional<Dim> Dim::ExactlyDividedBy(const Dim& divisor) const {
  if (is_unknown() || divisor.is_unknown() || divisor.Is(0)) return std::nullopt;
  const Terms divisors = TermsOf(divisor);
  // If the quotient is a polynomial of one term, one of our terms is it times their first.
  const auto divide = [&by = divisors[0]](const Monomial& term) -> std::optional<Monomial> {
    if (term.coefficient == INT64_MIN || term.coefficient % by.coefficient != 0 ||
        !std::ranges::includes(term.factors, by.factors, {}, KeyOf, KeyOf)) {
      return std::nullopt;
    }
    Monomial quotient{.coefficient = term.coefficient / by.coefficient};
    std::ranges::set_difference(term.factors, by.factors, std::back_inserter(quotient.factors), {},
                                KeyOf, KeyOf);
    return quotient;
  };
  Terms quotients;
  for (const Monomial& term : TermsOf(*this)) {
    if (std::optional<Monomial> quotient = divide(term)) quotients.push_back(*std::move(quotient));
  }
  if (Dim all = SumOf(quotients); (all * divisor).SurelyEquals(*this)) return all;
  for (const Monomial& term : quotients) {
    if (Dim one = SumOf({term}); (one * divisor).SurelyEquals(*this)) return one;
  }
  return std::nullopt;
}

Dim Dim::FloorDividedBy(int64_t divisor) const {
  if (!is_symbolic()) return is_number() ? Dim(FloorQuotient(number(), divisor)) : Dim();
  // Taking out every multiple of the divisor leaves a remainder that is not negative.
  Terms whole;
  Terms rest;
  for (const Monomial& term : expression_->terms) {
    const int64_t remainder = term.coefficient % divisor;
    whole.push_back({FloorQuotient(term.coefficient, divisor), term.factors});
    rest.push_back({remainder < 0 ? remainder + divisor : remainder, term.factors});
  }
  const Dim remainder = SumOf(std::move(rest));
  if (remainder.is_unknown()) return {};
  const Dim quotient =
      SumOf(std::move(whole)) + (remainder.is_number() ? 0 : LowestQuotient(remainder, divisor));
  const std::optional<int64_t> least = expression_->at_least;
  return least ? Assuming(quotient, FloorQuotient(*least, divisor)) : quotient;
}

Dim Dim::Quotient(const Dim& dividend, const Dim& divisor) {
  if (dividend.is_unknown() || divisor.is_unknown()) return {};
  if (divisor.is_number())
    return divisor.Fixed() > 0 ? dividend.FloorDividedBy(divisor.Fixed()) : 0;
  return dividend.Is(0) ? dividend : Applied(Kind::kQuotient, "div", dividend, divisor, 0);
}

Dim Dim::Min(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return std::min(a.number(), b.number());
  if (SurelyAtMost(a, b)) return a;
  if (SurelyAtMost(b, a)) return b;
  const int64_t least = std::min(LowerBound(a).value_or(-1), LowerBound(b).value_or(-1));
  return least < 0 ? a - Max(a - b, 0) : Applied(Kind::kMin, "min", a, b, least);
}

Dim Dim::Max(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return std::max(a.number(), b.number());
  if (a.is_unknown() || b.is_unknown()) return {};
  if (SurelyAtMost(a, b)) return b;
  if (SurelyAtMost(b, a)) return a;
  const int64_t least = std::max(LowerBound(a).value_or(-1), LowerBound(b).value_or(-1));
  return least < 0 ? b + Max(a - b, 0) : Applied(Kind::kMax, "max", a, b, least);
}

std::optional<Dim> Dim::Broadcast(const Dim& a, const Dim& b) {
  if (a.Is(1)) return b;
  if (b.Is(1) || a.SurelyEquals(b)) return a;
  if (a.is_number() && b.is_number()) return std::nullopt;
  if (a.is_number() || b.is_number()) return a.is_number() ? a : b;
  if (Absorbs(a, b)) return a;
  if (Absorbs(b, a)) return b;
  if (a.is_unknown() || b.is_unknown()) return Dim();
  return Applied(Kind::kBroadcast, "broadcast", a, b, 0);
}

Dim Count(DimSpan dims) {
  Dim count = 1;
  for (const Dim& dim : dims) count = count * dim;
  return count;
}

std::string ShapeText(DimSpan dims) {
  const auto append = [](std::string* text, const Dim& dim) { *text += dim.ToString(); };
  return absl::StrCat("[", absl::StrJoin(dims, ",", append), "]");
}

}  // namespace foldc
