#include "codegen/select/packing.h"

#include <optional>
#include <set>

#include "codegen/ir/index.h"

namespace foldc {
namespace {

// Packed depths are padded to this, so that any vector of them is whole and aligned.
constexpr int64_t kDepthAlignment = 8;

Expr Position(ExprSpan variables) { return Flatten(variables, ExtentsOf(variables)); }

// The place values at which `index` splits `variable` into digits.
std::set<int64_t> PlaceValues(Expr index, Expr variable) {
  std::set<int64_t> values;
  for (const Expr part : Subexpressions({index})) {
    if (part->kind != ExprKind::kDivide && part->kind != ExprKind::kModulo) continue;
    const Expr whole = part->operands[0];
    if (whole == variable) values.insert(part->number);
    if (whole->kind == ExprKind::kDivide && whole->operands[0] == variable)
      values.insert(part->number * whole->number);
  }
  return values;
}

// Copies `count` columns from `first` on. Both addresses must be affine in `others` and in the
// column's digits.
std::optional<runtime::Pack> PackOfColumns(Expr source, Expr target, Exprs others, Expr column,
                                           int64_t first, int64_t count, const Field& packed) {
  std::set<int64_t> values = PlaceValues(source, column);
  values.merge(PlaceValues(target, column));
  values.erase(values.upper_bound(count), values.end());
  values.insert(count);
  Expr digits = first;
  int64_t value = 1;
  for (const int64_t next : values) {
    if (next % value != 0) return std::nullopt;
    others.push_back(Variable(absl::StrCat("digit", value), next / value));
    digits = digits + (others.back() * value);
    value = next;
  }
  others = WithoutConstants(others);
  Substitution split({column}, {digits});
  const std::optional<AffineIndex> from = AsAffine(split(source), others);
  const std::optional<AffineIndex> to = AsAffine(split(target), others);
  if (!from || !to) return std::nullopt;
  runtime::Pack pack{
      .source_offset = static_cast<uint64_t>(from->offset.Fixed() * BytesOf(packed.dtype)),
      .target_offset = static_cast<uint64_t>(to->offset.Fixed() * packed.element_bytes())};
  for (size_t i = 0; i < others.size(); ++i) {
    pack.axes.push_back(
        {ExtentOf(others[i]).Fixed(), from->steps[i].Fixed(), to->steps[i].Fixed()});
  }
  std::ranges::stable_sort(pack.axes, std::greater(), &runtime::Pack::Axis::target_stride);
  return pack;
}

}  // namespace

Expr PackedInPanels(Expr load, const Contraction& product, int64_t panel, Narrowing narrowing,
                    Selection& selection) {
  const Field& weights = selection.pipeline.FieldOf(load);
  const Dim batches = CountOf(product.batch);
  const Dim n = ExtentOf(product.column);
  if (!weights.is_constant() || !AreNumbers({batches, n, CountOf(product.depth)}) ||
      InBounds(load->operands, weights.shape) != 1) {
    return load;
  }
  Expr source = Flatten(load->operands, weights.shape);
  if (source->is_free) return load;
  Exprs rows = product.depth;
  Expr row = Position(rows);
  if (const std::set<int64_t> runs =
          rows.size() == 1 ? PlaceValues(source, row) : std::set<int64_t>();
      runs.size() == 1) {
    rows = {Variable("run", CeilDiv(ExtentOf(row), *runs.begin()))};
    row = row / *runs.begin();
    source = Substitution({row}, rows)(source);
  }
  if (weights.count().Fixed() < (batches * n * CountOf(rows)).Fixed()) return load;

  Field packed = ConstantField(weights.constant);
  const int64_t alignment = rows == product.depth ? kDepthAlignment : 1;
  packed.shape = {batches, CeilDiv(n, panel), RoundUp(CountOf(rows).Fixed(), alignment), panel};
  packed.inner_axis = 3;
  if (packed.dtype == DType::kFloat32) packed.narrowing = narrowing;
  Exprs index = {Position(product.batch), product.column / panel, Position(rows),
                 product.column % panel};
  Exprs others = product.batch;
  others.insert(others.end(), rows.begin(), rows.end());
  // The whole panels, then the columns that are left.
  const int64_t rest = n.Fixed() % panel;
  for (const auto& [first, count] :
       {std::pair(int64_t{0}, n.Fixed() - rest), std::pair(n.Fixed() - rest, rest)}) {
    if (count == 0) continue;
    std::optional<runtime::Pack> pack = PackOfColumns(source, Flatten(index, packed.shape), others,
                                                      product.column, first, count, packed);
    if (!pack) return load;
    packed.packs.push_back(*std::move(pack));
  }
  index[2] = row;
  return selection.pipeline.Load(selection.AddConstant(std::move(packed)), index);
}

}  // namespace foldc
