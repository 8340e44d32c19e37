#include "codegen/ir/index.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "codegen/ir/value.h"

namespace foldc {
namespace {

int64_t FloorDiv(int64_t a, int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }

bool ComesBefore(Expr a, Expr b) {
  return std::pair(a->in_loop, a->hash) < std::pair(b->in_loop, b->hash);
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
  for (const auto [digit, weight] : sum.terms) {
    if (digit->kind != ExprKind::kModulo) continue;
    const Expr whole = digit->operands[0];
    const int64_t base = digit->number;
    const Expr upper = whole / base;
    if (sum.Contains(upper, weight * base)) {
      sum.Add(digit, -weight);
      sum.Add(upper, -weight * base);
      sum.Add(whole, weight);
      return true;
    }
    for (const auto [next, next_weight] : sum.terms) {
      if (next->kind != ExprKind::kModulo || next_weight != weight * base) continue;
      if (!Linear(next->operands[0]).Contains(upper, 1)) continue;
      const Expr joined = (((next->operands[0] - upper) * base) + whole) % (base * next->number);
      // Splitting into the same digits again is no progress.
      if (Linear(joined).CoefficientOf(digit) != 0) continue;
      sum.Add(digit, -weight);
      sum.Add(next, -next_weight);
      sum.Add(joined, weight);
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
    node.min += coefficient * (coefficient > 0 ? atom->min : atom->max);
    node.max += coefficient * (coefficient > 0 ? atom->max : atom->min);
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
  high.constant = FloorDiv(Canonical(low)->min, unit);
  low.constant -= high.constant * unit;
  return {.high = Canonical(high), .low = Canonical(low)};
}

// The largest factor of `divisor` at which `index` splits without a carry, or 1.
int64_t CleanFactor(Expr index, int64_t divisor) {
  int64_t best = 1;
  for (const int64_t coefficient : index->coefficients) {
    const int64_t factor = std::gcd(coefficient, divisor);
    if (factor > best && SplitAt(index, factor).low->max < factor) best = factor;
  }
  const int64_t common = std::gcd(CommonFactor(index), divisor);
  return std::max(best, common);
}

Expr MakeVariable(std::string_view name, int64_t extent, bool in_loop) {
  if (extent <= 1) return 0;
  return ExprArena::Intern({.kind = ExprKind::kVariable,
                            .text = std::string(name),
                            .max = extent - 1,
                            .in_loop = in_loop});
}

}  // namespace

Expr Variable(std::string_view name, int64_t extent) { return MakeVariable(name, extent, false); }
Expr LoopVariable(std::string_view name, int64_t extent) {
  return MakeVariable(name, extent, true);
}

Exprs Variables(std::string_view prefix, IntSpan shape) {
  Exprs variables;
  for (const int64_t size : shape) {
    variables.push_back(Variable(absl::StrCat(prefix, variables.size()), size));
  }
  return variables;
}

Shape ExtentsOf(ExprSpan variables) {
  Shape extents;
  for (const Expr variable : variables) extents.push_back(ExtentOf(variable));
  return extents;
}

Exprs WithoutConstants(ExprSpan variables) {
  Exprs kept(variables.begin(), variables.end());
  std::erase_if(kept, [](Expr variable) { return variable->is_constant(); });
  return kept;
}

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
Expr operator*(Expr a, int64_t factor) { return Dot({a}, {factor}); }

Expr operator/(Expr a, int64_t divisor) {
  const auto [high, low] = SplitAt(a, divisor);
  if (low->max < divisor) return high;
  if (const int64_t factor = CleanFactor(low, divisor); factor > 1) {
    return high + (SplitAt(low, factor).high / (divisor / factor));
  }
  if (low->kind == ExprKind::kDivide) return high + (low->operands[0] / (low->number * divisor));
  if (low->kind == ExprKind::kModulo && low->number % divisor == 0) {
    return high + (low->operands[0] / divisor % (low->number / divisor));
  }
  return high + ExprArena::Intern({.kind = ExprKind::kDivide,
                                   .number = divisor,
                                   .operands = {low},
                                   .max = low->max / divisor});
}

Expr operator%(Expr a, int64_t divisor) {
  const Expr low = SplitAt(a, divisor).low;
  if (low->max < divisor) return low;
  if (const int64_t factor = CleanFactor(low, divisor); factor > 1) {
    const Split split = SplitAt(low, factor);
    Linear sum(split.low);
    sum.Add(split.high % (divisor / factor), factor);
    return Canonical(std::move(sum));
  }
  if (low->kind == ExprKind::kModulo && low->number % divisor == 0) {
    return low->operands[0] % divisor;
  }
  return ExprArena::Intern(
      {.kind = ExprKind::kModulo, .number = divisor, .operands = {low}, .max = divisor - 1});
}

Expr Clamp(Expr index, int64_t min, int64_t max) {
  if (index->max <= min || min == max) return min;
  if (index->min >= max) return max;
  if (index->min >= min && index->max <= max) return index;
  return ExprArena::Intern({.kind = ExprKind::kOp,
                            .op = Op::kClampIndex,
                            .operands = {index, min, max},
                            .min = min,
                            .max = max});
}

Expr AtLeast(Expr a, Expr b) {
  Expr margin = a - b;
  if (margin->min >= 0) return 1;
  if (margin->max < 0) return 0;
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

Expr InBounds(ExprSpan index, IntSpan shape) {
  Exprs conditions;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    conditions.push_back(AtLeast(index[axis], 0));
    conditions.push_back(Below(index[axis], shape[axis]));
  }
  return All(conditions);
}

Expr Flatten(ExprSpan index, IntSpan shape) { return Dot(index, DenseStrides(shape)); }

Exprs Unflatten(Expr position, IntSpan shape) {
  Exprs index(shape.size(), 0);
  const auto outermost = std::ranges::find_if(shape, [](int64_t size) { return size > 1; });
  for (auto axis = std::ssize(shape) - 1; axis >= outermost - shape.begin(); --axis) {
    index[axis] = shape.begin() + axis == outermost ? position : position % shape[axis];
    position = position / shape[axis];
  }
  return index;
}

int64_t ConstantTerm(Expr index) { return index->kind == ExprKind::kSum ? index->number : 0; }

int64_t CommonFactor(Expr index) {
  if (index->kind != ExprKind::kSum) return 1;
  int64_t factor = 0;
  for (const int64_t coefficient : index->coefficients) factor = std::gcd(factor, coefficient);
  return factor;
}

std::optional<Ints> AffineCoefficients(Expr index, ExprSpan variables) {
  Ints coefficients(variables.size(), 0);
  for (const auto [atom, coefficient] : Linear(index).terms) {
    const auto found = std::ranges::find(variables, atom);
    if (found == variables.end()) return std::nullopt;
    coefficients[found - variables.begin()] = coefficient;
  }
  return coefficients;
}

std::optional<int64_t> FirstStep(Expr index, Expr variable) {
  Substitution before;
  Substitution after;
  for (const Expr part : Subexpressions({index})) {
    if (part->kind != ExprKind::kVariable || !part->is_index()) continue;
    before.Bind(part, 0);
    after.Bind(part, part == variable ? 1 : 0);
  }
  const Expr step = after(index) - before(index);
  return step->is_constant() ? std::optional(step->number) : std::nullopt;
}

}  // namespace foldc
