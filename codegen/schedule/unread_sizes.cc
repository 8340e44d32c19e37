#include "codegen/schedule/unread_sizes.h"

#include <algorithm>

#include "codegen/ir/value.h"

namespace foldc {

using Kind = Symbol::Kind;

void UnreadSizes::Add(const Dim& root, Expr value, const Dim& bound) {
  const std::string key = KeyOfDim(root);
  Dim most = Dim::Max(Bound(bound), 0);
  roots_.insert(key);
  ranges_[key] = {0, std::move(most)};
  values_[key] = value;
}

bool UnreadSizes::Decide(const Dim& size) const {
  return std::ranges::any_of(size.Roots(),
                             [&](const Dim& root) { return roots_.contains(KeyOfDim(root)); });
}

UnreadSizes::Range UnreadSizes::RangeOf(const Dim& size) const {
  if (!Decide(size)) return {size, size};
  Range sum(0, 0);
  for (const Monomial& term : size.expression()->terms) {
    Range product(term.coefficient, term.coefficient);
    for (const SymbolPtr& factor : term.factors) {
      const auto [least, most] = RangeOf(factor);
      product = {product.first * least, product.second * most};
    }
    if (term.coefficient < 0) std::swap(product.first, product.second);
    sum = {sum.first + product.first, sum.second + product.second};
  }
  return sum;
}

UnreadSizes::Range UnreadSizes::RangeOf(const SymbolPtr& symbol) const {
  if (const auto found = ranges_.find(symbol->key); found != ranges_.end()) return found->second;
  if (const Dim size = DimOf(symbol); !Decide(size)) return {size, size};
  const Range a = RangeOf(symbol->operands[0]);
  const Range b = RangeOf(symbol->operands[1]);
  Range range(symbol->at_least, Dim::Max(a.second, b.second));
  if (symbol->kind == Kind::kMin) range.second = Dim::Min(a.second, b.second);
  if (symbol->kind == Kind::kQuotient) range.second = Dim::Quotient(a.second, Dim::Max(b.first, 1));
  return ranges_[symbol->key] = range;
}

Expr UnreadSizes::ValueOf(const Dim& size) const {
  if (!size.is_symbolic()) return IntegerLiteral(DType::kInt64, size.Fixed());
  Expr sum;
  for (const Monomial& term : size.expression()->terms) {
    Expr product = ValueOf(term.coefficient);
    for (const SymbolPtr& factor : term.factors) product = Multiply(product, ValueOf(factor));
    sum = sum.is_null() ? product : foldc::Add(sum, product);
  }
  return sum;
}

Expr UnreadSizes::ValueOf(const SymbolPtr& symbol) const {
  if (const auto found = values_.find(symbol->key); found != values_.end()) return found->second;
  if (symbol->operands.empty()) return Convert(SizeAtom(DimOf(symbol)), DType::kInt64);
  const Expr a = ValueOf(symbol->operands[0]);
  const Expr b = ValueOf(symbol->operands[1]);
  Expr value = symbol->kind == Kind::kMin ? Min(a, b) : Max(a, b);
  if (symbol->kind == Kind::kQuotient) value = Divide(a, b);
  if (symbol->kind == Kind::kBroadcast) value = Multiply(value, Min(Min(a, b), 1));
  return values_[symbol->key] = value;
}

}  // namespace foldc
