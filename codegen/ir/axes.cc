// The variables of index.h, and positions among them.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "codegen/ir/index.h"

namespace foldc {
namespace {

Expr MakeVariable(std::string_view name, const Dim& extent, bool in_loop) {
  ExprNode node{.kind = ExprKind::kVariable, .text = std::string(name), .in_loop = in_loop};
  if (extent.is_number()) {
    if (extent.Fixed() <= 1) return 0;
    node.max = extent.Fixed() - 1;
  } else {
    node.number = NumberOfSize(extent);
    node.max = kUnbounded;
    node.is_free = true;
  }
  return ExprArena::Intern(std::move(node));
}

bool HasOnePlace(const Dim& size) { return size.is_number() && size.Fixed() <= 1; }

}  // namespace

Expr Variable(std::string_view name, const Dim& extent) {
  return MakeVariable(name, extent, false);
}
Expr LoopVariable(std::string_view name, const Dim& extent) {
  return MakeVariable(name, extent, true);
}

Exprs Variables(std::string_view prefix, DimSpan shape) {
  Exprs variables;
  for (const Dim& size : shape)
    variables.push_back(Variable(absl::StrCat(prefix, variables.size()), size));
  return variables;
}

Dim ExtentOf(Expr variable) { return variable->is_free ? SizeOf(variable) : variable->max + 1; }

Dims ExtentsOf(ExprSpan variables) {
  Dims extents;
  for (const Expr variable : variables) extents.push_back(ExtentOf(variable));
  return extents;
}

Exprs WithoutConstants(ExprSpan variables) {
  Exprs kept(variables.begin(), variables.end());
  std::erase_if(kept, [](Expr variable) { return variable->is_constant(); });
  return kept;
}

Expr InBounds(ExprSpan index, DimSpan shape) {
  Exprs conditions;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    conditions.push_back(AtLeast(index[axis], 0));
    conditions.push_back(Below(index[axis], shape[axis]));
  }
  return All(conditions);
}

Expr Strided(ExprSpan index, DimSpan strides) {
  Exprs terms(index.begin(), index.end());
  Ints coefficients(index.size(), 1);
  for (size_t axis = 0; axis < index.size(); ++axis) {
    if (strides[axis].is_number()) {
      coefficients[axis] = strides[axis].Fixed();
    } else {
      terms[axis] = index[axis] * strides[axis];
    }
  }
  return Dot(terms, coefficients);
}

Expr Flatten(ExprSpan index, DimSpan shape) {
  Dims strides(shape.size(), 1);
  for (auto axis = std::ssize(shape) - 2; axis >= 0; --axis)
    strides[axis] = strides[axis + 1] * shape[axis + 1];
  return Strided(index, strides);
}

Exprs Unflatten(Expr position, DimSpan shape) {
  Exprs index(shape.size(), 0);
  const auto outermost = std::ranges::find_if_not(shape, HasOnePlace) - shape.begin();
  for (auto axis = std::ssize(shape) - 1; axis > outermost; --axis) {
    index[axis] = position % shape[axis];
    position = position / shape[axis];
  }
  if (outermost < std::ssize(shape)) index[outermost] = position;
  return index;
}

std::optional<int64_t> FirstStep(Expr index, Expr variable) {
  Substitution before;
  Substitution after;
  for (const Expr part : Subexpressions({index})) {
    if (part->kind == ExprKind::kSize) {
      for (Substitution* each : {&before, &after})
        each->Bind(part, std::max<int64_t>(Typical(SizeOf(part)), 2));
    } else if (part->kind == ExprKind::kVariable && part->is_index()) {
      before.Bind(part, 0);
      after.Bind(part, part == variable ? 1 : 0);
    }
  }
  const Expr step = after(index) - before(index);
  return step->is_constant() ? std::optional(step->number) : std::nullopt;
}

}  // namespace foldc
