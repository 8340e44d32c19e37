#include "driver/compile/last_position.h"

#include <algorithm>

#include "compiler/base/status.h"
#include "compiler/infer/infer.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/qualified_name.h"
#include "driver/common/usage.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

// The input from whose rows the node computes its own, one by one; or -1.
int RowSource(const Node& node) {
  const std::string op = QualifiedName(node.op());
  if (op == "com.microsoft.MatMulNBits" || op == "Cast" || op == "Identity") return 0;
  if (op == "MatMul") return node.input(1)->rank() == 2 ? 0 : -1;
  const auto has_rows = [](const Value* input) {
    return input != nullptr && input->rank() != 0 && input->rank() != 1;
  };
  if (!IsElementwise(node) || std::ranges::count_if(node.inputs(), has_rows) != 1) return -1;
  return static_cast<int>(std::ranges::find_if(node.inputs(), has_rows) - node.inputs().begin());
}

void Shorten(Type& type) {
  if (type.rank() >= 2) (*type.dims)[type.rank() - 2] = 1;
  type.elements.reset();
}

// Of input `index` of `reader`, as early as nothing else needs the other rows.
void KeepLastRow(Node& reader, int index, int opset) {
  Graph& graph = reader.graph();
  if (reader.is_return()) Shorten(graph.mutable_output_port(index).declared);
  Value& value = *reader.input(index);
  Type type = value.type();
  Shorten(type);
  Node* producer = value.has_one_use() && &value.graph() == &graph ? value.producer() : nullptr;
  if (producer != nullptr && producer->Is("If")) {
    value.set_type(std::move(type));
    for (const Subgraph& branch : producer->subgraphs())
      KeepLastRow(branch.graph->return_node(), value.output_index(), opset);
  } else if (const int source = producer == nullptr ? -1 : RowSource(*producer); source >= 0) {
    value.set_type(std::move(type));
    KeepLastRow(*producer, source, opset);
  } else {
    Node& gather =
        graph.AddNode({.type = "Gather", .opset = opset},
                      {&value, graph.AddConstant("last", Tensor::Vector({-1}))}, &reader);
    gather.mutable_attributes() = {{"axis", int64_t{-2}}};
    reader.SetInput(index, gather.AddOutput(value.name() + "_last"));
    gather.output()->set_type(std::move(type));
  }
}

}  // namespace

absl::StatusOr<Model> WithLastPosition(const Model& model, absl::Span<const std::string> outputs) {
  Model copy = CloneModel(model);
  Graph& graph = *copy.graph;
  FOLDC_RETURN_IF_ERROR(InferTypes(graph));
  for (const std::string& name : outputs) {
    const auto port = std::ranges::find(graph.output_ports(), name, &Port::name);
    const auto index = static_cast<int>(port - graph.output_ports().begin());
    if (port == graph.output_ports().end() ||
        std::max(port->declared.rank(), graph.outputs()[index]->rank()) < 2) {
      return WithRemedy(
          BadUsage("--last-position ", Quoted(name), " names no output of rank 2 or more"),
          "name one whose last axis but one counts the tokens, such as logits");
    }
    KeepLastRow(graph.return_node(), index, copy.OpsetOf());
  }
  return copy;
}

}  // namespace foldc
