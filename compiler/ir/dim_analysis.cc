// Looking into a symbolic Dim: its bounds, and the dims that it depends on.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "compiler/ir/polynomial.h"

namespace foldc {
namespace {

using Kind = Symbol::Kind;
using Bound = std::optional<int64_t>;  // Nothing is less than any number, and so the weakest bound.

Bound BoundOfTerms(const Polynomial& sum) {
  int64_t bound = 0;
  for (const Monomial& term : sum.terms) {
    if (term.coefficient < 0 && !term.factors.empty()) return std::nullopt;
    int64_t least = term.coefficient;
    for (const SymbolPtr& factor : term.factors) {
      if (__builtin_mul_overflow(least, factor->at_least, &least)) return std::nullopt;
    }
    if (__builtin_add_overflow(bound, least, &bound)) return std::nullopt;
  }
  return bound;
}

// The deepest term that is a multiple of a minimum, a maximum or a quotient by a number.
const Monomial* TermToOpen(const Polynomial& sum) {
  const Monomial* deepest = nullptr;
  for (const Monomial& term : sum.terms) {
    if (term.factors.size() != 1) continue;
    const Symbol& symbol = *term.factors[0];
    const bool opens = symbol.kind == Kind::kMin || symbol.kind == Kind::kMax ||
                       (symbol.kind == Kind::kQuotient && symbol.operands[1].is_number());
    if (opens && (deepest == nullptr || symbol.depth > deepest->factors[0]->depth)) deepest = &term;
  }
  return deepest;
}

using Replacements = absl::flat_hash_map<std::string_view, Dim>;

Dim Substitute(const Dim& dim, absl::FunctionRef<Dim(const Dim&)> replace, Replacements& done);

Dim Substitute(const SymbolPtr& symbol, absl::FunctionRef<Dim(const Dim&)> replace,
               Replacements& done) {
  if (symbol->operands.empty()) return replace(DimOf(symbol));
  const Dim a = Substitute(symbol->operands[0], replace, done);
  const Dim b = Substitute(symbol->operands[1], replace, done);
  if (symbol->kind == Kind::kQuotient) return Dim::Quotient(a, b);
  if (symbol->kind == Kind::kMin) return Dim::Min(a, b);
  // Sizes that do not broadcast are no sizes of a valid model, and any answer will do.
  return symbol->kind == Kind::kMax ? Dim::Max(a, b)
                                    : Dim::Broadcast(a, b).value_or(Dim::Max(a, b));
}

Dim Substitute(const Dim& dim, absl::FunctionRef<Dim(const Dim&)> replace, Replacements& done) {
  if (!dim.is_symbolic()) return dim;
  Dim sum = 0;
  for (const Monomial& term : dim.expression()->terms) {
    Dim product = term.coefficient;
    for (const SymbolPtr& factor : term.factors) {
      if (!done.contains(factor->key)) {
        Dim replaced = Substitute(factor, replace, done);
        done[factor->key] = std::move(replaced);
      }
      product = product * done[factor->key];
    }
    sum = sum + product;
  }
  return sum;
}

}  // namespace

// Where terms are subtracted, a symbol's operands may cancel them: n - min(n, 3) is at least 0.
Bound LowerBound(const Dim& dim, int depth) {
  if (!dim.is_symbolic()) return dim.is_number() ? Bound(dim.number()) : std::nullopt;
  const Polynomial& sum = *dim.expression();
  const Bound plain = BoundOfTerms(sum);
  const Monomial* term = plain || depth == 0 ? nullptr : TermToOpen(sum);
  if (term == nullptr) return std::max(plain, sum.at_least);
  const Symbol& symbol = *term->factors[0];
  const int64_t times = term->coefficient;
  const Dim others = dim - (DimOf(term->factors[0]) * times);
  if (symbol.kind == Kind::kQuotient) {
    const Dim& divisor = symbol.operands[1];
    const Dim multiple = symbol.operands[0] - (times > 0 ? divisor - 1 : Dim(0));
    const Bound scaled = LowerBound((others * divisor) + (multiple * times), depth - 1);
    const Dim bound = scaled ? CeilDiv(Dim(*scaled), divisor.number()) : Dim();
    return std::max(bound.is_number() ? Bound(bound.number()) : std::nullopt, sum.at_least);
  }
  const Bound first = LowerBound(others + (symbol.operands[0] * times), depth - 1);
  const Bound second = LowerBound(others + (symbol.operands[1] * times), depth - 1);
  const bool takes_larger = (symbol.kind == Kind::kMax) == (times > 0);
  return std::max(takes_larger ? std::max(first, second) : std::min(first, second), sum.at_least);
}

Dim Assuming(const Dim& dim, int64_t least) {
  if (!dim.is_symbolic() || LowerBound(dim, 0) >= least) return dim;
  return Dim(std::make_shared<const Polynomial>(Polynomial{dim.expression()->terms, least}));
}

bool Dim::SurelyAtLeast(int64_t bound) const { return LowerBound(*this) >= bound; }

std::vector<std::string> Dim::NamedSymbols() const {
  std::vector<std::string> names;
  for (const Dim& root : Roots()) {
    if (!root.name().empty()) names.emplace_back(root.name());
  }
  std::ranges::sort(names);
  return names;
}

Dims Dim::Roots() const {
  Dims roots;
  absl::flat_hash_set<std::string_view> seen;
  for (std::vector<const Dim*> pending = {this}; !pending.empty();) {
    const Dim& dim = *pending.back();
    pending.pop_back();
    if (!dim.is_symbolic()) continue;
    for (const Monomial& term : dim.expression_->terms) {
      for (const SymbolPtr& factor : term.factors) {
        if (!seen.insert(factor->key).second) continue;
        if (factor->operands.empty()) roots.push_back(DimOf(factor));
        for (const Dim& operand : factor->operands) pending.push_back(&operand);
      }
    }
  }
  return roots;
}

Dim Dim::Substituted(absl::FunctionRef<Dim(const Dim&)> replace) const {
  Replacements done;
  return Substitute(*this, replace, done);
}

}  // namespace foldc
