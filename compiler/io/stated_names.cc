#include "compiler/io/stated_names.h"

#include <algorithm>

#include "compiler/onnx/type_proto.h"

namespace foldc {
namespace {

bool IsResidualNormOfFreeSize(const Node* node) {
  if (!node->Is("LayerNormalization") && !node->Is("ReduceMean")) return false;
  const Value* sum = node->input(0);
  return sum != nullptr && sum->ProducedBy("Add") != nullptr && sum->rank() == 3 &&
         !sum->type().StaticShape();
}

}  // namespace

Type DeclaredType(const Value& value) {
  return ReadValueInfo(value.passthrough).value_or(Port()).declared;
}

StatedNames::StatedNames(const Graph& graph)
    : adds_names_(std::ranges::none_of(graph.Nodes(), IsResidualNormOfFreeSize)) {
  if (adds_names_) return;
  for (size_t i = 0; i < graph.inputs().size(); ++i)
    Note(graph.input_ports()[i].declared, graph.inputs()[i]->type());
  for (size_t i = 0; i < graph.outputs().size(); ++i)
    Note(graph.output_ports()[i].declared, graph.outputs()[i]->type());
  ForEachNode(graph, [&](const Node& node) {
    for (const Value* value : node.outputs()) {
      if (value != nullptr) Note(DeclaredType(*value), value->type());
    }
  });
}

void StatedNames::Note(const Type& declared, const Type& inferred) {
  for (int axis = 0; axis < declared.rank(); ++axis) {
    const Dim size = declared.rank() == inferred.rank() ? inferred.dim(axis) : Dim();
    Dim& meaning = meanings_.try_emplace(declared.dim(axis).name(), size).first->second;
    if (!meaning.SurelyEquals(size)) meaning = Dim();
  }
}

Type StatedNames::TypeOf(const Value& value) const {
  Type type = value.type();
  if (adds_names_) return type;
  const Type declared = DeclaredType(value);
  for (int axis = 0; axis < type.rank(); ++axis) {
    Dim& size = (*type.dims)[axis];
    if (size.is_number()) continue;
    const Dim stated = declared.dim(axis);
    const bool is_confirmed =
        !stated.name().empty() &&
        (stated.name() == size.name() || meanings_.at(stated.name()).SurelyEquals(size));
    size = is_confirmed ? stated : Dim();
  }
  return type;
}

}  // namespace foldc
