#include "codegen/print/body.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/print/memory_access.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

std::string Filled(std::string_view pattern, absl::Span<const std::string> operands,
                   DType type = kIndexType) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
    } else if (const char hole = pattern[++i]; hole == 'T') {
      text += ClType(type);
    } else if (hole == 'U') {
      text += BitsOf(type) > 32 ? "ulong" : "uint";
    } else {
      text += operands[hole - '0'];
    }
  }
  return text;
}

std::string_view SpellingOf(Expr operation) {
  const OpInfo& info = InfoOf(operation->op);
  return IsFloat(operation->type) || info.integer_spelling.empty() ? info.spelling
                                                                   : info.integer_spelling;
}

}  // namespace

void AccessorBody::AddLine(std::string_view statement) {
  absl::StrAppend(&text_, "  ", statement, "\n");
}

std::string AccessorBody::Declare(std::string_view type, std::string_view value) {
  std::string name = absl::StrCat("t", variables_++);
  AddLine(absl::StrCat("const ", type, " ", name, " = ", value, ";"));
  return name;
}

std::string AccessorBody::TextOfSum(Expr sum) {
  std::string text;
  const auto append = [&](int64_t factor, const std::string& name) {
    text += factor < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    const bool shows_factor = name.empty() || std::abs(factor) != 1;
    absl::StrAppend(&text, name, name.empty() || !shows_factor ? "" : " * ",
                    shows_factor ? absl::StrCat(std::abs(factor)) : "");
  };
  for (size_t i = 0; i < sum->operands.size(); ++i) {
    append(sum->coefficients[i], NameOf(sum->operands[i]));
  }
  if (sum->number != 0) append(sum->number, "");
  return text;
}

std::string AccessorBody::TextOfDivision(Expr division) {
  const bool wants_rest = division->kind == ExprKind::kModulo;
  const bool is_signed = !IsNeverNegative(division->operands[0]);
  const std::string dividend = NameOf(division->operands[0]);
  const Dim divisor = DivisorOf(division);
  if (divisor.is_number() && !is_signed)
    return absl::StrCat("(uint)", dividend, wants_rest ? " % " : " / ", divisor.Fixed(), "u");
  const std::string by = divisor.is_number() ? divisor.ToString() : size_name_({divisor});
  const std::string quotient =
      is_signed ? absl::StrCat("floor_divide(", dividend, ", ", by, ")")
                : absl::StrCat("divide_by_size(", dividend, ", ",
                               size_name_({divisor, SizeUse::Form::kReciprocal}), ", ",
                               size_name_({divisor, SizeUse::Form::kShift}), ")");
  return wants_rest ? absl::StrCat(dividend, " - ", quotient, " * ", by) : quotient;
}

std::string AccessorBody::TextOf(Expr expr) {
  if (expr->kind == ExprKind::kSum) return TextOfSum(expr);
  if (expr->kind == ExprKind::kDivide || expr->kind == ExprKind::kModulo)
    return TextOfDivision(expr);
  std::vector<std::string> in;
  for (const Expr operand : expr->operands) in.push_back(NameOf(operand));
  switch (expr->kind) {
    case ExprKind::kScale:
      return Filled("$0 * $1", in);
    case ExprKind::kNonNegative:
      return absl::StrCat(in[0], " >= 0");
    case ExprKind::kAnd:
      return absl::StrJoin(in, " & ");
    case ExprKind::kSelect:
      return Filled("$0 ? $1 : $2", in);
    case ExprKind::kTexel:
      return absl::StrCat("TEXEL_", pointer_of_(IdOf(expr)), Filled("($0, $1)", in));
    case ExprKind::kOp:
      if (expr->op == Op::kConvert && expr->type == DType::kFloat32 &&
          IsByte(expr->operands[0]->type))
        return Filled("byte_to_float($0)", in);
      if (expr->type == DType::kInt16 && KeepsType(expr->op))
        return absl::StrCat("in_32_bits(", Filled(SpellingOf(expr), in, expr->type), ")");
      return Filled(SpellingOf(expr), in, expr->type);
    default:
      return Filled(expr->text, in);
  }
}

std::string AccessorBody::NameOf(Expr expr) {
  uses_double_ |= expr->type == DType::kFloat64;
  if (expr->is_constant()) {
    return expr->number < 0 ? absl::StrCat("(", expr->number, ")") : absl::StrCat(expr->number);
  }
  if (expr->kind == ExprKind::kSize) return size_name_({SizeOf(expr)});
  if (expr->kind == ExprKind::kLiteral) return LiteralText(expr);
  if (expr->operands.empty()) return expr->text;
  if (!names_.contains(expr)) {
    if (expr->kind == ExprKind::kRead) {  // An address needs it before its own vector's turn.
      Accesses alone;
      Insert(alone, IdOf(expr), expr->operands[0], expr->operands[1], expr);
      Read(alone[0]);
    } else {
      const std::string_view type = expr->kind == ExprKind::kTexel ? "float4" : ClType(expr->type);
      std::string name = Declare(type, TextOf(expr));
      names_[expr] = std::move(name);
    }
  }
  return names_[expr];
}

void AccessorBody::Insert(Accesses& accesses, FieldId field, Expr address, Expr guard,
                          Expr member) {
  const Expr base = address - ConstantTerm(address);
  auto group = std::ranges::find_if(accesses, [&](const Neighbours& other) {
    return other.field == field && other.base == base && other.guard == guard;
  });
  if (group == accesses.end()) {
    group = accesses.insert(group, {.field = field, .base = base, .guard = guard});
  }
  group->members[ConstantTerm(address)] = member;
}

void AccessorBody::ForEachVector(const Neighbours& group, std::string_view qualifier,
                                 absl::FunctionRef<void(const std::string&, const Exprs&)> visit) {
  const Field& field = pipeline_.field(group.field);
  const std::string base = NameOf(group.base);
  for (auto member = group.members.begin(); member != group.members.end();) {
    const int64_t offset = member->first;
    int available = 1;
    while (group.members.contains(offset + available)) ++available;
    const int width = RunWidth(field, group.base + offset, available, max_vector_bytes_);
    Exprs members;
    for (int lane = 0; lane < width; ++lane) members.push_back((member++)->second);
    const int64_t rest = offset - start_of_(group.field, offset);
    const std::string address = absl::StrCat(pointer_of_(group.field), " + ", base,
                                             rest == 0 ? "" : absl::StrCat(" + ", rest));
    visit(absl::StrCat("*(global ", qualifier, VectorType(field, width), "*)(", address, ")"),
          members);
  }
}

void AccessorBody::Read(const Neighbours& group) {
  const Field& field = pipeline_.field(group.field);
  const std::string guard = NameOf(group.guard);
  ForEachVector(group, "const ", [&](const std::string& memory, const Exprs& reads) {
    const int width = static_cast<int>(reads.size());
    const std::string type = VectorType(field, width);
    const std::string vector = Declare(
        type, group.guard == 1 ? memory : absl::StrCat(guard, " ? ", memory, " : (", type, ")0"));
    for (int lane = 0; lane < width; ++lane) {
      std::string element = ElementOf(field, vector, width, lane);
      if (element.back() == ')') element = Declare("float", element);
      names_.try_emplace(reads[lane], std::move(element));
    }
  });
}

void AccessorBody::Compute(ExprSpan roots) {
  Accesses reads;
  for (const Expr part : Subexpressions(roots)) {
    if (part->kind != ExprKind::kRead) continue;
    Insert(reads, IdOf(part), part->operands[0], part->operands[1], part);
  }
  for (const Neighbours& group : reads) Read(group);
  for (const Expr root : roots) NameOf(root);
}

std::string AccessorBody::Guarded(Expr guard, std::string_view statement) {
  return absl::StrCat(guard == 1 ? "" : absl::StrCat("if (", NameOf(guard), ") "), statement, ";");
}

void AccessorBody::AddStores(absl::Span<const Store> stores, bool predicated) {
  Accesses writes;
  for (const Store& store : stores) {
    const Field& field = pipeline_.field(store.field);
    if (field.is_image) continue;
    const Expr address = AddressOf(field, store.index);
    if (store.keeps_greatest) {
      const std::string place = absl::StrCat(pointer_of_(store.field), " + ",
                                             NameOf(address - start_of_(store.field, 0)));
      AddLine(
          Guarded(store.guard, absl::StrCat("atomic_max(", place, ", ", NameOf(store.value), ")")));
    } else {
      Insert(writes, store.field, address, store.guard, store.value);
    }
  }
  for (const Neighbours& group : writes) {
    ForEachVector(group, "", [&](const std::string& memory, const Exprs& values) {
      std::vector<std::string> elements;
      for (const Expr value : values) elements.push_back(NameOf(value));
      const Field& field = pipeline_.field(group.field);
      const std::string vector = VectorOf(field, elements);
      const int64_t bytes = std::ssize(values) * field.element_bytes();
      if (predicated && group.guard != 1 && bytes >= 8) {
        AddLine(absl::StrCat("STORE_", bytes, "_IF(", NameOf(group.guard), ", ", memory, ", ",
                             vector, ");"));
      } else {
        AddLine(Guarded(group.guard, absl::StrCat(memory, " = ", vector)));
      }
    });
  }
  AddTexelStores(stores);
}

void AccessorBody::AddTexelStores(absl::Span<const Store> stores) {
  for (const Store& first : stores) {
    const Field& field = pipeline_.field(first.field);
    if (!field.is_image) continue;
    const TexelIndex texel = TexelIndexOf(field, first.index);
    if (texel.channel != 0 && field.shape[field.inner_axis] != 1) continue;
    std::vector<std::string> channels(kTexelChannels, "0");
    Exprs index = first.index;
    for (std::string& channel : channels) {
      const auto store = std::ranges::find_if(stores, [&](const Store& other) {
        return other.field == first.field && other.index == index;
      });
      if (store != stores.end()) channel = NameOf(store->value);
      index[field.inner_axis] = index[field.inner_axis] + 1;
    }
    std::string value = absl::StrCat("(float4)(", absl::StrJoin(channels, ", "), ")");
    if (HoldsHalves(field)) {
      const bool saturates = field.narrowing == Narrowing::kHalf;
      value = absl::StrCat(saturates ? "narrow_texel(" : "half_texel(", value, ")");
    }
    const std::string x = NameOf(texel.x);
    const std::string y = NameOf(texel.y);
    AddLine(Guarded(first.guard, absl::StrCat("TEXEL_", pointer_of_(first.field), "(", x, ", ", y,
                                              ", ", value, ")")));
  }
}

}  // namespace foldc
