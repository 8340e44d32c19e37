#include "driver/device/tensor_ports.h"

#include "compiler/ir/clone.h"

namespace foldc {
namespace {

std::string ItemName(std::string_view name, size_t index) {
  return absl::StrCat(name, "[", index, "]");
}

// Builds what `port` stands for, from new inputs, in front of `first`.
Value* Rebuilt(const Port& port, const Datum& datum, int opset, Graph& graph, Node* first) {
  const auto input = [&](std::string name, const Tensor& tensor) {
    return graph.AddInput({std::move(name), Type::OfShape(tensor.dtype(), tensor.shape())});
  };
  const auto apply = [&](std::string op, ValueSpan inputs) {
    return graph.AddNode({.type = std::move(op), .opset = opset}, inputs, first)
        .AddOutput(port.name);
  };
  const bool is_optional = port.declared.kind == Type::Kind::kOptional;
  std::vector<Value*> content;
  if (datum.is_tensor()) content = {input(port.name, datum.tensor())};
  if (datum.is_sequence()) {
    std::vector<Value*> items;
    for (const Tensor& item : datum.sequence())
      items.push_back(input(ItemName(port.name, items.size()), item));
    content = {apply(items.empty() ? "SequenceEmpty" : "SequenceConstruct", items)};
    const Type* item = &port.declared;
    while (item->content != nullptr) item = item->content.get();
    if (items.empty())
      content[0]->producer()->mutable_attributes().Set("dtype", static_cast<int64_t>(item->dtype));
  }
  return is_optional ? apply("Optional", content) : content[0];
}

}  // namespace

Feed TensorsOf(const Feed& feed) {
  Feed tensors;
  for (const auto& [name, datum] : feed) {
    if (datum.is_tensor()) tensors[name] = datum;
    for (size_t i = 0; datum.is_sequence() && i < datum.sequence().size(); ++i)
      tensors[ItemName(name, i)] = datum.sequence()[i];
  }
  return tensors;
}

Model WithTensorInputs(const Model& model, const Feed& feed) {
  Model copy = CloneModel(model);
  Graph& graph = *copy.graph;
  const std::vector<Datum> data = InputsOf(graph, feed);
  Node* first = graph.first_node();
  const auto is_replaced = [&](int index) {
    const Type::Kind kind = graph.input_ports()[index].declared.kind;
    return (kind == Type::Kind::kOptional &&
            (data[index].is_tensor() || data[index].is_sequence())) ||
           (kind == Type::Kind::kSequence && data[index].is_sequence());
  };
  for (int i = 0; i < std::ssize(data); ++i) {
    if (!is_replaced(i)) continue;
    const Port port = graph.input_ports()[i];
    Value* rebuilt = Rebuilt(port, data[i], model.OpsetOf(), graph, first);
    graph.inputs()[i]->ReplaceAllUsesWith(rebuilt);
  }
  graph.RemoveInputsIf(is_replaced);
  return copy;
}

TensorOutputs::TensorOutputs(Graph& graph) : ports_(graph.output_ports()) {
  const std::vector<Value*> outputs(graph.outputs().begin(), graph.outputs().end());
  graph.RemoveOutputsIf([](int) { return true; });
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Node* optional = outputs[i]->ProducedBy("Optional");
    Value* content = optional == nullptr ? outputs[i] : optional->input(0);
    const Node* list = content == nullptr ? nullptr : content->producer();
    if (list != nullptr && (list->Is("SequenceConstruct") || list->Is("SequenceEmpty"))) {
      groups_.push_back({.count = list->inputs().size(), .is_sequence = true});
      for (int item = 0; item < list->num_inputs(); ++item)
        graph.AddOutput({.name = ItemName(ports_[i].name, item)}, list->input(item));
    } else {
      groups_.push_back({.count = content == nullptr ? 0U : 1U});
      if (content != nullptr) graph.AddOutput(ports_[i], content);
    }
  }
  for (Node* node = graph.last_node(); node != nullptr;) {
    Node& last = *std::exchange(node, node->previous());
    const bool builds = last.Is("Optional") || last.op().type.starts_with("Sequence");
    if (builds && last.num_outputs() == 1 && !last.output()->is_used()) graph.Erase(last);
  }
}

size_t TensorOutputs::num_tensors() const {
  size_t count = 0;
  for (const Group& group : groups_) count += group.count;
  return count;
}

std::vector<Datum> TensorOutputs::Joined(absl::Span<const Datum> tensors) const {
  std::vector<Datum> outputs;
  for (const auto [count, is_sequence] : groups_) {
    std::vector<Tensor> items;
    for (const Datum& item : tensors.first(count)) items.push_back(item.tensor());
    tensors.remove_prefix(count);
    if (is_sequence) {
      outputs.emplace_back(std::move(items));
    } else {
      outputs.push_back(items.empty() ? Datum() : Datum(items[0]));
    }
  }
  return outputs;
}

}  // namespace foldc
