#include "codegen/ops/builder.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "compiler/ir/polynomial.h"
#include "compiler/ops/require.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

constexpr int64_t kMaxUnrolledTaps = 49;

// The steps of a table that is affine in its index.
std::optional<Ints> AffineSteps(IntSpan table, IntSpan shape) {
  const Ints strides = DenseStrides(shape);
  Ints steps;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    steps.push_back(shape[axis] > 1 ? table[strides[axis]] - table[0] : 0);
  }
  for (int64_t i = 0; i < std::ssize(table); ++i) {
    int64_t expected = table[0];
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      expected += i / strides[axis] % shape[axis] * steps[axis];
    }
    if (table[i] != expected) return std::nullopt;
  }
  return steps;
}

// n, if table[i] is i / n.
std::optional<int64_t> Repeats(IntSpan table) {
  const int64_t repeats = std::ranges::count(table, 0);
  for (int64_t i = 0; i < std::ssize(table); ++i) {
    if (repeats == 0 || table[i] != i / repeats) return std::nullopt;
  }
  return repeats;
}

// Not by what inference assumes of a valid model, since that is what is to be checked.
bool HasNoNegativeTerm(const Dim& size) {
  if (!size.is_symbolic()) return size.Fixed() >= 0;
  return std::ranges::all_of(size.expression()->terms,
                             [](const Monomial& term) { return term.coefficient > 0; });
}

}  // namespace

FieldId StageBuilder::Temporary(DType type, Dims shape) {
  return pipeline_.AddField({.dtype = type, .shape = std::move(shape)});
}

FieldId StageBuilder::Constant(Tensor tensor) {
  return pipeline_.AddField(ConstantField(std::move(tensor)));
}

FieldId StageBuilder::Pin(FieldId id) {
  if (field(id).is_temporary()) pipeline_.field(id).role = Field::Role::kPinned;
  return id;
}

Expr StageBuilder::Load(FieldId id, Exprs index) const {
  const Field& source = field(id);
  if (!source.is_constant() || !source.count().Is(1) || !IsComputable(source.dtype)) {
    return pipeline_.Load(id, std::move(index));
  }
  const Expr literal = IsFloat(source.dtype)
                           ? Literal(source.dtype, ElementAsDouble(source.constant, 0))
                           : IntegerLiteral(source.dtype, ElementAsInt(source.constant, 0));
  return Select(InBounds(index, source.shape), literal, Zero(source.dtype));
}

Expr StageBuilder::InMemory(int64_t value) {
  return pipeline_.Load(Constant(Tensor::Vector({value})), {0});
}

Expr StageBuilder::Broadcast(int index, ExprSpan at) const {
  return In(index, BroadcastIndex(shape(index), at));
}

Exprs StageBuilder::BroadcastIndex(DimSpan shape, ExprSpan at) const {
  Exprs own(shape.size(), 0);
  for (size_t back = 1; back <= std::min(shape.size(), at.size()); ++back) {
    const Dim& size = shape[shape.size() - back];
    if (size.Is(1)) continue;
    Expr& position = own[own.size() - back] = at[at.size() - back];
    const Dim whole = ExtentOf(position);
    if (size == whole || AreNumbers({size, whole})) continue;
    const auto apart = [&](const Dim& other) { return Dim::Max(size - other, other - size); };
    Require(0 - Dim::Min(apart(whole), apart(1)), "sizes {} and {} do not broadcast",
            {size, whole});
    position = position * IsLess(1, size);
  }
  return own;
}

void StageBuilder::Require(const Dim& margin, std::string_view cause, Dims shown) const {
  if (HasNoNegativeTerm(margin)) return;
  const auto is_input = [](const Dim& size) {
    return std::ranges::none_of(size.Roots(), [](const Dim& root) { return root.name().empty(); });
  };
  const bool is_certain =
      node_.graph().parent() == nullptr && is_input(margin) && std::ranges::all_of(shown, is_input);
  // Braces in a model's own text are not holes.
  const std::string subject =
      IsRequire(node_) ? "" : absl::StrReplaceAll(node_.Describe(), {{"{}", "{ }"}}) + ": ";
  pipeline_.Require({margin, absl::StrCat(subject, cause), std::move(shown)},
                    pipeline_.num_stages(), is_certain);
}

void StageBuilder::RequireEqual(const Dim& a, const Dim& b, std::string_view cause) const {
  Require(a - b, cause, {a, b});
  Require(b - a, cause, {a, b});
}

void StageBuilder::RequireEqual(DimSpan a, DimSpan b, std::string_view cause) const {
  for (size_t axis = 0; axis < std::min(a.size(), b.size()); ++axis)
    RequireEqual(a[axis], b[axis], cause);
}

void StageBuilder::RequireSource(const Dim& size) const {
  if (!size.Is(0) && size.is_number()) return;
  Require(size - Dim::Min(Count(output_shape()), 1), "it takes elements from an empty axis", {});
}

Expr StageBuilder::Lookup(IntSpan table, IntSpan table_shape, ExprSpan at) {
  if (table.empty()) return 0;
  if (const std::optional<Ints> steps = AffineSteps(table, table_shape)) {
    return Dot(at, *steps, table[0]);
  }
  if (const std::optional<int64_t> repeats = Repeats(table)) {
    return Flatten(at, DimsOf(table_shape)) / *repeats;
  }
  const std::vector<int32_t> entries(table.begin(), table.end());
  const FieldId constant =
      Constant(Tensor::Of<int32_t>(Shape(table_shape.begin(), table_shape.end()), entries));
  const auto [least, greatest] = std::ranges::minmax(table);
  return ToIndex(Load(constant, Exprs(at.begin(), at.end())), least, greatest);
}

void StageBuilder::Map(FieldId target, ElementAt element) {
  if (field(target).count().Is(0)) return;
  Add(PlainMap(pipeline_, target, element(AxesOf(field(target).shape))));
}

Expr WrappedIndex(Expr value, const Dim& size) {
  return ToIndex(Select(Less(value, 0), Add(value, size), value), 0, size - 1);
}

bool IsUnrolled(DimSpan window) {
  return AreNumbers(window) && Count(window).Fixed() <= kMaxUnrolledTaps;
}

std::vector<Sweep> SweepsOver(const Dim& length, int64_t first_radix, int64_t radix) {
  const int64_t reach =
      length.is_number() ? length.Fixed() : 16 * std::max<int64_t>(Typical(length), 2048);
  std::vector<Sweep> sweeps;
  int64_t span = 1;
  for (int64_t count = first_radix; span * count < reach; span *= count, count = radix)
    sweeps.push_back({span, count});
  sweeps.push_back({span, CeilDiv(length, span)});
  return sweeps;
}

void StageBuilder::Reduce(FieldId target, DimSpan window, const Monoid& monoid,
                          absl::FunctionRef<Expr(const Exprs&, const Exprs&)> term,
                          absl::FunctionRef<Expr(const Exprs&, Expr)> finish) {
  if (field(target).count().Is(0)) return;
  const Exprs axes = AxesOf(field(target).shape);
  if (IsUnrolled(window)) {
    Expr result = monoid.identity;
    for (int64_t tap = 0; tap < Count(window).Fixed(); ++tap) {
      const Expr next = term(axes, Unflatten(tap, window));
      result = tap == 0 ? next : monoid.combine(result, next);
    }
    Add(PlainMap(pipeline_, target, finish(axes, result)));
    return;
  }
  const Exprs inner = Variables("r", window);
  const Expr result = Placeholder("first", monoid.identity->type);
  const Reduction reduction{.result = result,
                            .identity = monoid.identity,
                            .combine = monoid.combine,
                            .term = term(axes, inner)};
  Add({.work = ReduceStage{.axes = axes, .inner = inner, .reductions = {reduction}},
       .stores = {{.field = target, .index = axes, .value = finish(axes, result)}}});
}

void StageBuilder::Add(Stage stage) {
  for (Store& store : stage.stores) {
    if (!store.value.is_null())
      store.value = Convert(store.value, ComputeType(field(store.field).dtype));
  }
  stage.origins.insert(node_.origins.begin(), node_.origins.end());
  stage.operators.push_back(node_.op().type);
  pipeline_.AddStage(std::move(stage));
}

}  // namespace foldc
