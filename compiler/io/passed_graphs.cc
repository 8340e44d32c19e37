#include "compiler/io/passed_graphs.h"

#include "compiler/ir/clone.h"

namespace foldc {

PassedGraphs::PassedGraphs(const Node& call, Graph& body)
    : call_(&call), captured_(call.CapturedValues()) {
  for (const Value* value : captured_) inputs_.push_back(body.AddInput({.name = value->name()}));
}

void PassedGraphs::Give(std::string_view reference, Node& node, std::string_view name) const {
  for (const auto& [attribute, source, in_list] : call_->subgraphs()) {
    if (attribute != reference) continue;
    Graph& copy = node.AddSubgraph(std::string(name), in_list);
    copy.name = source->name;
    std::vector<Value*> originals = captured_;
    std::vector<Value*> replacements = inputs_;
    for (size_t i = 0; i < source->inputs().size(); ++i) {
      originals.push_back(source->inputs()[i]);
      replacements.push_back(copy.AddInput(source->input_ports()[i]));
    }
    for (Value* constant : source->UsedConstants()) {
      originals.push_back(constant);
      replacements.push_back(copy.AddConstant(constant->name(), *constant->constant()));
    }
    const std::vector<Value*> outputs =
        AppendCopies(source->Nodes(), originals, replacements, source->outputs(), copy);
    for (size_t i = 0; i < outputs.size(); ++i)
      copy.AddOutput(source->output_ports()[i], outputs[i]);
  }
}

std::vector<Value*> BodyInputs(const Node& call) {
  std::vector<Value*> inputs = call.CapturedValues();
  inputs.insert(inputs.begin(), call.inputs().begin(), call.inputs().end());
  return inputs;
}

}  // namespace foldc
