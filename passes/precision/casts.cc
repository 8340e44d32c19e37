#include "passes/precision/casts.h"

#include "absl/strings/str_cat.h"

namespace foldc {

void SetElementType(Value& value, DType type) {
  Type changed = value.type();
  changed.dtype = type;
  value.set_type(std::move(changed));
}

Value* AddCast(Model& model, Value& value, DType type) {
  constexpr int kSomeOpset = 13;
  if (model.OpsetOf() == 0) model.opsets.push_back({.version = kSomeOpset});
  Graph& graph = value.graph();
  Node* before = value.producer() == nullptr ? graph.first_node() : value.producer()->next();
  Node& cast = graph.AddNode({.type = "Cast", .opset = model.OpsetOf()}, {&value}, before);
  cast.mutable_attributes().Set("to", static_cast<int64_t>(type));
  Value* result = cast.AddOutput(absl::StrCat(value.name(), "_", type));
  result->set_type(Type::OfTensor(type, value.type().dims));
  return result;
}

}  // namespace foldc
