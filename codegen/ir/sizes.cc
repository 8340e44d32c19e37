#include "codegen/ir/sizes.h"

#include <algorithm>
#include <numeric>

#include "codegen/ir/index.h"
#include "compiler/ir/polynomial.h"

namespace foldc {
namespace {

using Range = std::pair<Dim, Dim>;

Range RangeOf(Expr index);

Range RangeOfSum(Expr sum) {
  Range range(sum->number, sum->number);
  for (size_t i = 0; i < sum->operands.size(); ++i) {
    auto [least, greatest] = RangeOf(sum->operands[i]);
    if (sum->coefficients[i] < 0) std::swap(least, greatest);
    range = {range.first + (least * sum->coefficients[i]),
             range.second + (greatest * sum->coefficients[i])};
  }
  return range;
}

Range RangeOfQuotient(Expr quotient) {
  const auto [least, greatest] = RangeOf(quotient->operands[0]);
  if (quotient->operands.size() == 1)
    return {least.FloorDividedBy(quotient->number), greatest.FloorDividedBy(quotient->number)};
  const std::optional<Dim> count = (greatest + 1).ExactlyDividedBy(SizeOf(quotient->operands[1]));
  return {Dim::Min(least, 0), count ? *count - 1 : Dim::Max(greatest, 0)};
}

Range RangeOfFree(Expr index) {
  const Exprs& in = index->operands;
  switch (index->kind) {
    case ExprKind::kVariable:
      return {0, ExtentOf(index) - 1};
    case ExprKind::kSize:
      return {SizeOf(index), SizeOf(index)};
    case ExprKind::kSum:
      return RangeOfSum(index);
    case ExprKind::kScale:
      return {Least(in[0]) * SizeOf(in[1]), Greatest(in[0]) * SizeOf(in[1])};
    case ExprKind::kDivide:
      return RangeOfQuotient(index);
    case ExprKind::kModulo:
      return {0, in.size() > 1 ? SizeOf(in[1]) - 1 : index->max};
    case ExprKind::kSelect:
      return {Dim::Min(Least(in[1]), Least(in[2])), Dim::Max(Greatest(in[1]), Greatest(in[2]))};
    case ExprKind::kOp:
      return {Least(in[1]), Greatest(in[2])};
    default:
      return {index->min, index->max};
  }
}

Range RangeOf(Expr index) {
  if (!index->is_free) return {index->min, index->max};
  auto& ranges = ExprArena::facts().ranges;
  if (const auto found = ranges.find(index); found != ranges.end()) return found->second;
  Range range = RangeOfFree(index);
  return ranges[index] = std::move(range);
}

}  // namespace

Expr::Expr(const Dim& size) {
  if (!size.is_symbolic()) {
    *this = size.Fixed();
    return;
  }
  // A kernel takes a long sum as one argument.
  constexpr size_t kMostTerms = 4;
  const auto& all = size.expression()->terms;
  if (all.size() > kMostTerms && std::ranges::all_of(all, [](const Monomial& term) {
        return term.coefficient > 0 && !term.factors.empty();
      })) {
    const int64_t factor = KnownFactor(size);
    *this = SizeAtom(*size.ExactlyDividedBy(factor)) * factor;
    return;
  }
  // Term by term, so that sizes which differ by a constant give indexes that do.
  Exprs terms;
  Ints coefficients;
  for (const Monomial& term : size.expression()->terms) {
    Dim product = 1;
    for (const SymbolPtr& factor : term.factors) product = product * DimOf(factor);
    terms.push_back(term.factors.empty() ? Expr(1) : SizeAtom(product));
    coefficients.push_back(term.coefficient);
  }
  *this = Dot(terms, coefficients);
}

void SetTypical(const Dim& root, int64_t size) {
  ExprArena::facts().typical[KeyOfDim(root)] = size;
}

int64_t Typical(const Dim& size) {
  constexpr int64_t kUnlessSet = 100;
  if (size.is_number()) return size.Fixed();
  auto& known = ExprArena::facts().typical;
  const std::string key = KeyOfDim(size);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  const Dim typical = size.Substituted([&](const Dim& root) {
    const auto found = known.find(KeyOfDim(root));
    return found == known.end() ? kUnlessSet : found->second;
  });
  return known[key] = std::max<int64_t>(typical.number(), 1);
}

Shape Typical(DimSpan shape) {
  Shape typical;
  for (const Dim& size : shape) typical.push_back(Typical(size));
  return typical;
}

int64_t KnownFactor(const Dim& size) {
  if (!size.is_symbolic()) return std::abs(size.Fixed());
  int64_t factor = 0;
  for (const Monomial& term : size.expression()->terms) factor = std::gcd(factor, term.coefficient);
  return factor;
}

int64_t NumberOfSize(const Dim& size) {
  if (size.is_unknown()) throw SizeTooComplex();
  SizeFacts& facts = ExprArena::facts();
  const auto [entry, is_new] = facts.numbers.try_emplace(KeyOfDim(size), facts.sizes.size());
  if (is_new) facts.sizes.push_back(Assuming(size, 0));
  return entry->second;
}

Expr SizeAtom(const Dim& size) {
  return ExprArena::Intern(
      {.kind = ExprKind::kSize, .number = NumberOfSize(size), .max = kUnbounded, .is_free = true});
}

Dim SizeOf(Expr size) {
  return size->is_constant() ? Dim(size->number) : ExprArena::facts().sizes[size->number];
}

Dim Least(Expr index) { return RangeOf(index).first; }
Dim Greatest(Expr index) { return RangeOf(index).second; }

}  // namespace foldc
