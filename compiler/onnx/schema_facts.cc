#include "compiler/onnx/schema_facts.h"

#include <algorithm>
#include <array>

#include "compiler/onnx/schemas.h"
#include "onnx/defs/schema.h"

namespace foldc {
namespace {

bool Allows(const std::vector<onnx::OpSchema::FormalParameter>& formals, int index, DType type) {
  if (formals.empty()) return false;
  if (index >= std::ssize(formals) && formals.back().GetOption() != onnx::OpSchema::Variadic) {
    return false;
  }
  if (type == DType::kUndefined) return true;
  const std::string name = absl::StrCat("tensor(", type, ")");
  const auto& formal = formals[std::min<size_t>(index, formals.size() - 1)];
  return std::ranges::any_of(formal.GetTypes(),
                             [&](const std::string* each) { return *each == name; });
}

}  // namespace

bool IsInOpset(const OpName& op) {
  const onnx::OpSchema* schema = FindSchema(op);
  return schema != nullptr && !schema->deprecated();
}

bool TakesAttribute(const OpName& op, std::string_view name) {
  const onnx::OpSchema* schema = FindSchema(op);
  return schema != nullptr && schema->attributes().contains(std::string(name));
}

bool IsDefaultAttribute(const OpName& op, const Attribute& attribute) {
  if (!TakesAttribute(op, attribute.name)) return false;
  const onnx::AttributeProto& usual = FindSchema(op)->attributes().at(attribute.name).default_value;
  if (const auto* number = std::get_if<int64_t>(&attribute.content)) {
    return usual.has_i() && usual.i() == *number;
  }
  if (const auto* number = std::get_if<float>(&attribute.content)) {
    return usual.has_f() && usual.f() == *number;
  }
  const auto* text = std::get_if<std::string>(&attribute.content);
  return text != nullptr && usual.has_s() && usual.s() == *text;
}

bool TakesInput(const OpName& op, int index, DType type) {
  return Allows(FindSchema(op)->inputs(), index, type);
}

bool GivesOutput(const OpName& op, int index, DType type) {
  return Allows(FindSchema(op)->outputs(), index, type);
}

int IrVersionOf(int opset) {
  // The first opset of IR version 4, 5, ...
  constexpr auto kFirstOpsets = std::to_array({9, 10, 11, 12, 15, 19, 21, 23, 24, 25});
  return 3 + static_cast<int>(std::ranges::upper_bound(kFirstOpsets, opset) - kFirstOpsets.begin());
}

}  // namespace foldc
