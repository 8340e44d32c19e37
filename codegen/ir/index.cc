#include "codegen/ir/index.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "codegen/ir/value.h"

namespace foldc {
namespace {

int64_t FloorDiv(int64_t a, int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }

bool IsUnbounded(int64_t bound) { return std::abs(bound) >= kUnbounded; }

// Adds `factor` times `end`, the end of a range, to `bound`. What is unbounded stays so.
void Extend(int64_t& bound, int64_t factor, int64_t end, int64_t unbounded) {
  int64_t product = 0;
  const bool overflows = IsUnbounded(bound) || IsUnbounded(end) ||
                         __builtin_mul_overflow(factor, end, &product) || IsUnbounded(product) ||
                         IsUnbounded(bound + product);
  bound = overflows ? unbounded : bound + product;
}

bool IsBelow(Expr index, const Dim& end) {
  if (!index->is_free && end.is_number()) return index->min >= 0 && index->max < end.Fixed();
  return IsNeverNegative(index) && IsAtLeast(end - 1, Greatest(index));
}

// An atom of a sum is `base` times `size`.
struct Scaled {
  explicit Scaled(Expr atom) : base(atom) {
    if (atom->kind == ExprKind::kScale) *this = {atom->operands[0], SizeOf(atom->operands[1])};
    if (atom->kind == ExprKind::kSize) *this = {1, SizeOf(atom)};
  }
  Scaled(Expr of, Dim by) : base(of), size(std::move(by)) {}

  Expr base;
  Dim size = 1;
};

bool ComesBefore(Expr a, Expr b) {
  return std::tie(a->in_loop, a->likeness, a->hash) < std::tie(b->in_loop, b->likeness, b->hash);
}

struct Term {
  Expr atom;
  int64_t coefficient;
};

// A sum while it is being worked on.
struct Linear {
  Linear() = default;
  explicit Linear(Expr index) { Add(index, 1); }

  void Add(Expr index, int64_t factor) {
    if (index->kind == ExprKind::kSum) {
      constant += index->number * factor;
      for (size_t i = 0; i < index->operands.size(); ++i) {
        Add(index->operands[i], index->coefficients[i] * factor);
      }
      return;
    }
    auto term = std::ranges::find(terms, index, &Term::atom);
    if (term == terms.end()) term = terms.insert(term, {.atom = index, .coefficient = 0});
    term->coefficient += factor;
    if (term->coefficient == 0) terms.erase(term);
  }

  int64_t CoefficientOf(Expr atom) const {
    const auto term = std::ranges::find(terms, atom, &Term::atom);
    return term == terms.end() ? 0 : term->coefficient;
  }

  // Whether every term of `index` * `factor` is in this sum.
  bool Contains(Expr index, int64_t factor) const {
    return std::ranges::all_of(Linear(index).terms, [&](const Term& term) {
      return CoefficientOf(term.atom) == term.coefficient * factor;
    });
  }

  absl::InlinedVector<Term, 6> terms;
  int64_t constant = 0;
};

// x / c * c + x % c => x, and x / c % d * c + x % c => x % (c * d).
bool JoinDigits(Linear& sum) {
  for (const auto [atom, weight] : sum.terms) {
    if ((atom->kind == ExprKind::kScale ? atom->operands[0] : atom)->kind != ExprKind::kModulo)
      continue;
    const auto [digit, stride] = Scaled(atom);
    const Expr whole = digit->operands[0];
    const Dim base = DivisorOf(digit);
    const Expr upper = whole / base;
    if (const Expr weighted = upper * (base * stride); sum.Contains(weighted, weight)) {
      sum.Add(atom, -weight);
      sum.Add(weighted, -weight);
      sum.Add(whole * stride, weight);
      return true;
    }
    for (const auto [next_atom, next_weight] : sum.terms) {
      const auto [next, next_stride] = Scaled(next_atom);
      if (next->kind != ExprKind::kModulo || next_stride * next_weight != base * stride * weight)
        continue;
      if (!Linear(next->operands[0]).Contains(upper, 1)) continue;
      const Expr joined = (((next->operands[0] - upper) * base) + whole) % (base * DivisorOf(next));
      // Splitting into the same digits again is no progress.
      if (Linear(joined).CoefficientOf(digit) != 0) continue;
      sum.Add(atom, -weight);
      sum.Add(next_atom, -next_weight);
      sum.Add(joined * stride, weight);
      return true;
    }
  }
  return false;
}

Expr Canonical(Linear sum) {
  if (sum.terms.size() == 1 && sum.terms[0].coefficient == 1 && sum.constant == 0) {
    return sum.terms[0].atom;
  }
  std::ranges::sort(sum.terms, ComesBefore, &Term::atom);
  ExprNode node{.number = sum.constant, .min = sum.constant, .max = sum.constant};
  for (const auto [atom, coefficient] : sum.terms) {
    node.operands.push_back(atom);
    node.coefficients.push_back(coefficient);
    Extend(node.min, coefficient, coefficient > 0 ? atom->min : atom->max, -kUnbounded);
    Extend(node.max, coefficient, coefficient > 0 ? atom->max : atom->min, kUnbounded);
  }
  return ExprArena::Intern(std::move(node));
}

// index = high * unit + low, where `high` takes the terms that `unit` divides and as much of the
// constant as leaves the least value of `low` in [0, unit).
struct Split {
  Expr high;
  Expr low;
};

Split SplitAt(Expr index, int64_t unit) {
  const Linear sum(index);
  Linear high;
  Linear low;
  low.constant = sum.constant;
  for (const auto [atom, coefficient] : sum.terms) {
    if (coefficient % unit == 0) {
      high.Add(atom, coefficient / unit);
    } else {
      low.Add(atom, coefficient);
    }
  }
  const int64_t least = Canonical(low)->min;
  high.constant = FloorDiv(IsUnbounded(least) ? low.constant : least, unit);
  low.constant -= high.constant * unit;
  return {.high = Canonical(high), .low = Canonical(low)};
}

// The largest factor of `divisor` at which `index` splits without a carry, or 1.
int64_t CleanFactor(Expr index, int64_t divisor) {
  int64_t best = 1;
  for (const int64_t coefficient : index->coefficients) {
    const int64_t factor = std::gcd(coefficient, divisor);
    if (factor > best && IsBelow(SplitAt(index, factor).low, factor)) best = factor;
  }
  const int64_t common = std::gcd(CommonFactor(index), divisor);
  return std::max(best, common);
}

// The same for a free unit, without moving the constant.
Split SplitAt(Expr index, const Dim& unit) {
  const Linear sum(index);
  Expr high = 0;
  Linear low = sum;
  Dim sizes = 0;
  for (const auto [atom, coefficient] : sum.terms) {
    const auto [base, size] = Scaled(atom);
    if (base == 1) {
      sizes = sizes + (size * coefficient);
    } else if (const std::optional<Dim> times = size.ExactlyDividedBy(unit)) {
      high = high + (base * *times * coefficient);
      low.Add(atom, -coefficient);
    }
  }
  // Whole units among the terms that are sizes alone, with or without the constant.
  for (const Dim& candidate : {sizes, sizes + sum.constant}) {
    const std::optional<Dim> times = candidate.ExactlyDividedBy(unit);
    if (!times || candidate.Is(0)) continue;
    high = high + *times;
    low.Add(candidate, -1);
    break;
  }
  return {.high = high, .low = Canonical(low)};
}

Expr Division(ExprKind kind, Expr dividend, const Dim& divisor) {
  ExprNode node{.kind = kind, .operands = {dividend}, .max = kUnbounded};
  if (divisor.is_number()) {
    node.number = divisor.Fixed();
    if (kind == ExprKind::kModulo) node.max = node.number - 1;
    if (kind == ExprKind::kDivide && !IsUnbounded(dividend->max))
      node.max = FloorDiv(dividend->max, node.number);
  } else {
    node.operands.push_back(SizeAtom(divisor));
  }
  if (kind == ExprKind::kDivide && !IsNeverNegative(dividend)) node.min = -kUnbounded;
  return ExprArena::Intern(std::move(node));
}

// What of `divisor` to divide by first, so that `low` splits without a carry; else 1.
int64_t FirstFactor(Expr low, const Dim& divisor) {
  return divisor.is_number() ? CleanFactor(low, divisor.Fixed()) : 1;
}

// How often `part` goes into `whole`, if it always does evenly.
std::optional<Dim> Times(const Dim& whole, const Dim& part) {
  if (!whole.is_number() || !part.is_number()) return whole.ExactlyDividedBy(part);
  return whole.Fixed() % part.Fixed() == 0 ? std::optional<Dim>(whole.Fixed() / part.Fixed())
                                           : std::nullopt;
}

// If `margin` is a size less a quotient by a free size, another of the same sign.
std::optional<Expr> WithoutFreeQuotient(Expr margin) {
  for (const auto [atom, coefficient] : Linear(margin).terms) {
    if (coefficient != -1 || atom->kind != ExprKind::kDivide || atom->operands.size() == 1)
      continue;
    const std::optional<AffineIndex> rest = AsAffine(margin + atom, {});
    if (rest) return Expr((rest->offset + 1) * DivisorOf(atom)) - 1 - atom->operands[0];
  }
  return std::nullopt;
}

}  // namespace

Expr Dot(ExprSpan indexes, IntSpan coefficients, int64_t constant) {
  Linear sum;
  sum.constant = constant;
  for (size_t i = 0; i < indexes.size(); ++i) sum.Add(indexes[i], coefficients[i]);
  // Bounded, since joining may split other digits.
  for (size_t tries = 2 * sum.terms.size(); tries > 0 && sum.terms.size() > 1; --tries) {
    if (!JoinDigits(sum)) break;
  }
  return Canonical(std::move(sum));
}

Expr operator+(Expr a, Expr b) { return Dot({a, b}, {1, 1}); }
Expr operator-(Expr a, Expr b) { return Dot({a, b}, {1, -1}); }
Expr operator*(Expr a, const Dim& factor) {
  if (factor.is_number()) return Dot({a}, {factor.Fixed()});
  // The numeric part stays a coefficient, which is what proves alignment.
  const int64_t known = KnownFactor(factor);
  const Dim free = *Times(factor, known);
  const Linear terms(a);
  Linear sum;
  sum.Add(factor, terms.constant);
  for (const auto [atom, coefficient] : terms.terms) {
    const auto [base, size] = Scaled(atom);
    sum.Add(base == 1 ? Expr(size * free)
                      : ExprArena::Intern({.kind = ExprKind::kScale,
                                           .operands = {base, SizeAtom(size * free)},
                                           .min = base->min < 0 ? -kUnbounded : 0,
                                           .max = kUnbounded}),
            coefficient * known);
  }
  return Canonical(std::move(sum));
}

Expr operator/(Expr a, const Dim& divisor) {
  if (const int64_t known = KnownFactor(divisor); divisor.is_symbolic() && known > 1)
    return a / known / *Times(divisor, known);
  const auto [high, low] = divisor.is_number() ? SplitAt(a, divisor.Fixed()) : SplitAt(a, divisor);
  if (IsBelow(low, divisor)) return high;
  if (const int64_t factor = FirstFactor(low, divisor); factor > 1)
    return high + (SplitAt(low, factor).high / (divisor.Fixed() / factor));
  // A free quotient by a number stays as it is, or the first line would split it again.
  if (low->kind == ExprKind::kDivide && DivisorOf(low).is_number() == divisor.is_number())
    return high + (low->operands[0] / (DivisorOf(low) * divisor));
  if (low->kind == ExprKind::kModulo) {
    if (const std::optional<Dim> digit = Times(DivisorOf(low), divisor))
      return high + (low->operands[0] / divisor % *digit);
  }
  return high + Division(ExprKind::kDivide, low, divisor);
}

Expr operator%(Expr a, const Dim& divisor) {
  if (const int64_t known = KnownFactor(divisor); divisor.is_symbolic() && known > 1) {
    Linear digits(a % known);
    digits.Add(a / known % *Times(divisor, known), known);
    return Canonical(std::move(digits));
  }
  const Expr low = (divisor.is_number() ? SplitAt(a, divisor.Fixed()) : SplitAt(a, divisor)).low;
  if (IsBelow(low, divisor)) return low;
  if (const int64_t factor = FirstFactor(low, divisor); factor > 1) {
    const Split split = SplitAt(low, factor);
    Linear sum(split.low);
    sum.Add(split.high % (divisor.Fixed() / factor), factor);
    return Canonical(std::move(sum));
  }
  if (low->kind == ExprKind::kModulo && Times(DivisorOf(low), divisor))
    return low->operands[0] % divisor;
  return Division(ExprKind::kModulo, low, divisor);
}

Expr Clamp(Expr index, const Dim& min, const Dim& max) {
  if (IsAtLeast(min, Greatest(index)) || min == max) return min;
  if (IsAtLeast(Least(index), max)) return max;
  if (IsAtLeast(Least(index), min) && IsAtLeast(max, Greatest(index))) return index;
  return Limited(Op::kClampIndex, index, min, max);
}

Expr AtLeast(Expr a, Expr b) {
  Expr margin = a - b;
  if (IsNeverNegative(margin)) return 1;
  if (margin->max < 0 || (margin->is_free && IsAtLeast(-1, Greatest(margin)))) return 0;
  // x / d <= k is x < (k + 1) * d, which needs no division and is easier to prove.
  if (const auto undivided = margin->is_free ? WithoutFreeQuotient(margin) : std::nullopt)
    return AtLeast(*undivided, 0);
  // Dividing out gives all lanes of a vector the same condition.
  if (const int64_t factor = CommonFactor(margin); factor > 1) margin = margin / factor;
  return ExprArena::Intern({.kind = ExprKind::kNonNegative, .operands = {margin}, .max = 1});
}

Expr Below(Expr a, Expr b) { return AtLeast(b - 1, a); }
Expr Same(Expr a, Expr b) { return All({AtLeast(a, b), AtLeast(b, a)}); }

Expr All(ExprSpan conditions) {
  Exprs parts;
  for (const Expr condition : conditions) {
    if (condition == 0) return 0;
    if (condition->kind == ExprKind::kAnd) {
      parts.insert(parts.end(), condition->operands.begin(), condition->operands.end());
    } else if (condition != 1) {
      parts.push_back(condition);
    }
  }
  std::ranges::sort(parts, ComesBefore);
  parts.erase(std::ranges::unique(parts).begin(), parts.end());
  if (parts.size() <= 1) return parts.empty() ? Expr(1) : parts[0];
  return ExprArena::Intern({.kind = ExprKind::kAnd, .operands = std::move(parts), .max = 1});
}

int64_t ConstantTerm(Expr index) { return index->kind == ExprKind::kSum ? index->number : 0; }

int64_t CommonFactor(Expr index) {
  if (index->kind != ExprKind::kSum) return 1;
  int64_t factor = 0;
  for (const int64_t coefficient : index->coefficients) factor = std::gcd(factor, coefficient);
  return factor;
}

std::optional<AffineIndex> AsAffine(Expr index, ExprSpan variables) {
  const Linear sum(index);
  AffineIndex affine{.offset = sum.constant, .steps = Dims(variables.size(), 0)};
  for (const auto [atom, coefficient] : sum.terms) {
    const auto [base, size] = Scaled(atom);
    const auto found = std::ranges::find(variables, base);
    if (base != 1 && found == variables.end()) return std::nullopt;
    Dim& total = base == 1 ? affine.offset : affine.steps[found - variables.begin()];
    total = total + (size * coefficient);
  }
  return affine;
}

}  // namespace foldc
