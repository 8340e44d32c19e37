#include "compiler/ir/clone.h"

#include "absl/container/flat_hash_map.h"

namespace foldc {
namespace {

class Cloner {
 public:
  void Bind(const Value* original, Value* copy) { copies_[original] = copy; }

  Value* CopyOf(Value* original) const {
    const auto copy = copies_.find(original);
    return copy == copies_.end() ? original : copy->second;
  }

  void CloneWhole(const Graph& source, Graph& target) {
    target.name = source.name;
    target.passthrough = source.passthrough;
    for (size_t i = 0; i < source.inputs().size(); ++i) {
      Value* input = target.AddInput(source.input_ports()[i]);
      input->set_type(source.inputs()[i]->type());
      Bind(source.inputs()[i], input);
    }
    CloneContent(source, target, nullptr);
    for (size_t i = 0; i < source.outputs().size(); ++i) {
      target.AddOutput(source.output_ports()[i], CopyOf(source.outputs()[i]));
    }
  }

  InlinedGraph CloneContent(const Graph& source, Graph& target, Node* before) {
    InlinedGraph content;
    for (const Value* constant : source.UsedConstants()) {
      Value* copy = target.AddConstant(constant->name(), *constant->constant());
      copy->passthrough = constant->passthrough;
      Bind(constant, copy);
      content.constants.push_back(copy);
    }
    for (const Node* node = source.first_node(); node != nullptr; node = node->next()) {
      content.nodes.push_back(&CloneNode(*node, target, before));
    }
    return content;
  }

  Node& CloneNode(const Node& original, Graph& target, Node* before) {
    Node& copy = target.AddNode(original.op(), {}, before);
    copy.name = original.name;
    copy.origins = original.origins;
    copy.passthrough = original.passthrough;
    copy.mutable_attributes() = original.attributes();
    for (Value* input : original.inputs()) copy.SetInput(copy.num_inputs(), CopyOf(input));
    for (const Subgraph& subgraph : original.subgraphs()) {
      CloneWhole(*subgraph.graph, copy.AddSubgraph(subgraph.attribute, subgraph.in_list));
    }
    for (const Value* output : original.outputs()) {
      if (output == nullptr) {
        copy.AddOmittedOutput();
        continue;
      }
      Value* value = copy.AddOutput(output->name());
      value->set_type(output->type());
      value->passthrough = output->passthrough;
      Bind(output, value);
    }
    return copy;
  }

 private:
  absl::flat_hash_map<const Value*, Value*> copies_;
};

}  // namespace

Model CloneModel(const Model& model) {
  Model copy{.ir_version = model.ir_version,
             .opsets = model.opsets,
             .origins = model.origins,
             .functions = model.functions,
             .files = model.files,
             .file_bytes = model.file_bytes,
             .passthrough = model.passthrough};
  Cloner().CloneWhole(*model.graph, *copy.graph);
  return copy;
}

InlinedGraph InlineGraph(const Graph& body, ValueSpan inputs, Graph& target, Node* before) {
  Cloner cloner;
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    cloner.Bind(body.inputs()[i], i < inputs.size() ? inputs[i] : nullptr);
  }
  InlinedGraph inlined = cloner.CloneContent(body, target, before);
  for (Value* output : body.outputs()) inlined.outputs.push_back(cloner.CopyOf(output));
  return inlined;
}

std::vector<Value*> AppendCopies(absl::Span<Node* const> nodes, ValueSpan originals,
                                 ValueSpan replacements, ValueSpan results, Graph& target) {
  Cloner cloner;
  for (size_t i = 0; i < originals.size(); ++i) {
    if (originals[i] != nullptr) cloner.Bind(originals[i], replacements[i]);
  }
  const auto forget_shapes = [](const Node& node) {
    for (Value* output : node.outputs()) {
      if (output != nullptr && output->type().is_tensor())
        output->set_type(Type::OfTensor(output->dtype()));
    }
  };
  for (const Node* node : nodes) {
    const Node& copy = cloner.CloneNode(*node, target, nullptr);
    forget_shapes(copy);
    for (const Subgraph& subgraph : copy.subgraphs()) ForEachNode(*subgraph.graph, forget_shapes);
  }
  std::vector<Value*> copies;
  for (Value* result : results) copies.push_back(cloner.CopyOf(result));
  return copies;
}

}  // namespace foldc
