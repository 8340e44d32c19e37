#include "codegen/schedule/size_table.h"

#include "absl/strings/str_split.h"

namespace foldc {

using runtime::SizeId;

SizeTable::SizeTable(absl::Span<const Dims> inputs, const Pipeline& pipeline) {
  const auto define = [&](const Dim& root, Kind kind, int64_t a, int64_t b) {
    if (root.Roots() != Dims{root}) return;
    const std::string& key = root.expression()->terms[0].factors[0]->key;
    if (!symbols_.contains(key)) symbols_[key] = Add(kind, a, b);
  };
  for (int input = 0; input < std::ssize(inputs); ++input) {
    for (int axis = 0; axis < std::ssize(inputs[input]); ++axis)
      define(inputs[input][axis], Kind::kInput, input, axis);
  }
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const auto* flow = pipeline.stage(id).If<Flow>();
    if (flow == nullptr) continue;
    for (const Dim& late : flow->late) define(late, Kind::kLate, 0, 0);
  }
}

SizeId SizeTable::Add(Kind kind, int64_t a, int64_t b) {
  const auto next = static_cast<SizeId>(sizes_.size());
  const SizeId id = kind == Kind::kLate ? next : ids_.try_emplace({kind, a, b}, next).first->second;
  if (id == next) sizes_.push_back({kind, a, b});
  return id;
}

SizeId SizeTable::IdOf(const Symbol& symbol) {
  if (symbols_.contains(symbol.key) || symbol.operands.empty()) return symbols_.at(symbol.key);
  const SizeId a = IdOf(symbol.operands[0]);
  const SizeId b = IdOf(symbol.operands[1]);
  Kind kind = symbol.kind == Symbol::Kind::kMin ? Kind::kMin : Kind::kMax;
  if (symbol.kind == Symbol::Kind::kQuotient) kind = Kind::kDivide;
  SizeId id = Add(kind, a, b);
  if (symbol.kind == Symbol::Kind::kBroadcast) {  // The larger, unless one is 0.
    const SizeId lesser = Add(Kind::kMin, a, b);
    id = Add(Kind::kMultiply, id, Add(Kind::kMin, lesser, IdOf(1)));
  }
  return symbols_[symbol.key] = id;
}

SizeId SizeTable::IdOf(const Dim& size) {
  if (!size.is_symbolic()) return Add(Kind::kNumber, size.Fixed());
  const auto join = [&](Kind kind, SizeId so_far, SizeId next) {
    return so_far == runtime::kNoSize ? next : Add(kind, so_far, next);
  };
  SizeId sum = runtime::kNoSize;
  for (const Monomial& term : size.expression()->terms) {
    SizeId product = runtime::kNoSize;
    for (const SymbolPtr& factor : term.factors)
      product = join(Kind::kMultiply, product, IdOf(*factor));
    if (term.coefficient != 1 || term.factors.empty())
      product = join(Kind::kMultiply, product, IdOf(term.coefficient));
    sum = join(Kind::kAdd, sum, product);
  }
  return sum;
}

void SizeTable::AddRoomForState(const Pipeline& pipeline) {
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) {
    const Field& field = pipeline.field(id);
    if (field.role == Field::Role::kState && field.is_free())
      room_[pipeline.field(field.past).port].push_back(IdOf(field.bytes()));
  }
}

runtime::Argument SizeTable::ArgumentFor(const SizeUse& use) {
  SizeId id = IdOf(use.size);
  if (use.form != SizeUse::Form::kValue)
    id = Add(use.form == SizeUse::Form::kShift ? Kind::kShift : Kind::kReciprocal, id);
  return {.kind = runtime::Argument::Kind::kSize, .value = static_cast<uint32_t>(id)};
}

std::vector<runtime::SizeCheck> SizeTable::ChecksFor(absl::Span<const Requirement> requirements) {
  std::vector<runtime::SizeCheck> checks;
  absl::flat_hash_set<SizeId> margins;
  for (const auto& [margin, cause, shown] : requirements) {
    if (!margins.insert(IdOf(margin)).second) continue;
    checks.push_back({.margin = IdOf(margin), .text = absl::StrSplit(cause, "{}")});
    for (const Dim& size : shown) checks.back().shown.push_back(IdOf(size));
  }
  return checks;
}

}  // namespace foldc
