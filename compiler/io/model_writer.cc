#include "compiler/io/model_writer.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "compiler/infer/disputes.h"
#include "compiler/io/names.h"
#include "compiler/io/stated_names.h"
#include "compiler/onnx/attribute_proto.h"
#include "compiler/onnx/fields.h"
#include "compiler/onnx/type_proto.h"

namespace foldc {
namespace {

constexpr size_t kSmallestExternal = 1024;
// Runtimes map weights that start on a page.
constexpr size_t kSmallestAligned = size_t{1} << 20;
constexpr int64_t kElementAlignment = 8;

bool IsComplete(const Type& type) {
  if (type.content != nullptr) return IsComplete(*type.content);
  return type.kind == Type::Kind::kOther || (type.is_tensor() && type.dtype != DType::kUndefined);
}

// In opset 10, ONNX's inference hands a size's name on through a Slice that cuts it, and runtimes
// then reuse a buffer of the wrong size. A name of its own prevents that.
bool IsMisnamed(const Value& value, int axis) {
  const Node& node = *value.producer();
  if (!node.Is("Slice") || node.opset() != 10) return false;
  const Dim size = value.type().dim(axis);
  return !size.is_number() && size.name().empty() &&
         !size.SurelyEquals(node.input(0)->type().dim(axis));
}

bool NeedsInfo(const Value& value) {
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (IsMisnamed(value, axis)) return true;
  }
  return !value.passthrough.empty();
}

Type StatedType(Type type, const Value& value, std::string_view name) {
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (IsMisnamed(value, axis)) (*type.dims)[axis] = Dim::Named(absl::StrCat(name, "_cut_", axis));
  }
  return type;
}

// The same for a graph's output, if a node reads it too.
Port StatedPort(Port port, const Value& value, std::string_view name) {
  if (value.producer() == nullptr || value.has_one_use() || port.declared.rank() != value.rank())
    return port;
  for (int axis = 0; axis < value.rank(); ++axis) {
    Dim& size = (*port.declared.dims)[axis];
    if (!size.is_number() && size.name().empty() && IsMisnamed(value, axis)) {
      size = StatedType(value.type(), value, name).dim(axis);
    }
  }
  return port;
}

class ModelWriter {
 public:
  ModelWriter(const Model& model, DataFile* data)
      : model_(&model),
        data_(data),
        names_(*model.graph),
        size_names_(*model.graph),
        states_sizes_(!HasDisputedSize(*model.graph)) {}

  WireWriter Write() {
    const WireWriter graph = WriteGraph(*model_->graph);
    WireWriter out;
    // Before version 4 initializers had to be inputs too, which those of subgraphs cannot be.
    out.Integer(ModelField::kIrVersion,
                std::max<int64_t>(model_->ir_version, has_initializers_ ? 4 : 3));
    out.Fields(model_->passthrough);
    out.Message(ModelField::kGraph, graph);
    for (const OpsetImport& opset : model_->opsets) {
      const size_t opened = out.Open(ModelField::kOpset);
      out.Text(OpsetField::kDomain, opset.domain);
      out.Integer(OpsetField::kVersion, opset.version);
      out.Close(opened);
    }
    for (const Function& function : model_->functions) {
      out.Payload(ModelField::kFunction, function.proto);
    }
    return out;
  }

 private:
  WireWriter WriteGraph(const Graph& graph) {
    WireWriter out;
    NamePool node_names;
    for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
      const size_t opened = out.Open(GraphField::kNode);
      WriteNode(*node, node->name.empty() ? "" : node_names.Take(node->name), out);
      out.Close(opened);
    }
    WriteOutputAliases(graph, out);
    out.Text(GraphField::kName, graph.name.empty() ? "graph" : graph.name);
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      if (const std::optional<Tensor>& fallback = graph.input_ports()[i].default_value) {
        WriteInitializer(*fallback, *graph.inputs()[i], out);
      }
    }
    for (const Value* value : graph.UsedConstants()) {
      WriteInitializer(*value->constant(), *value, out);
    }
    out.Fields(graph.passthrough);
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      WritePort(GraphField::kInput, names_.Of(graph.inputs()[i]), graph.input_ports()[i], out);
    }
    for (int i = 0; i < std::ssize(graph.outputs()); ++i) {
      const std::string_view name = names_.OfOutput(graph, i);
      WritePort(GraphField::kOutput, name,
                StatedPort(graph.output_ports()[i], *graph.outputs()[i], name), out);
    }
    if (states_sizes_) WriteValueInfos(graph, out);
    return out;
  }

  void WriteNode(const Node& node, std::string_view name, WireWriter& out) {
    for (const Value* input : node.inputs()) out.Text(NodeField::kInput, names_.Of(input));
    for (const Value* output : node.outputs()) out.Text(NodeField::kOutput, names_.Of(output));
    if (!name.empty()) out.Text(NodeField::kName, name);
    out.Text(NodeField::kOp, node.op().type);
    for (const Attribute& attribute : node.attributes().list()) {
      const size_t opened = out.Open(NodeField::kAttribute);
      WriteAttributeProto(attribute, out);
      out.Close(opened);
    }
    WriteSubgraphs(node.subgraphs(), out);
    if (!node.op().domain.empty()) out.Text(NodeField::kDomain, node.op().domain);
    out.Fields(node.passthrough);
  }

  void WriteSubgraphs(const std::vector<Subgraph>& subgraphs, WireWriter& out) {
    for (auto next = subgraphs.begin(); next != subgraphs.end();) {
      const Subgraph& first = *next;
      const size_t opened = out.Open(NodeField::kAttribute);
      out.Text(AttributeField::kName, first.attribute);
      for (; next != subgraphs.end() && next->attribute == first.attribute; ++next) {
        out.Message(first.in_list ? AttributeField::kGraphs : AttributeField::kGraph,
                    WriteGraph(*next->graph));
      }
      out.Integer(AttributeField::kType,
                  first.in_list ? AttributeKind::kGraphs : AttributeKind::kGraph);
      out.Close(opened);
    }
  }

  void WriteOutputAliases(const Graph& graph, WireWriter& out) const {
    for (int i = 0; i < std::ssize(graph.outputs()); ++i) {
      const std::string_view source = names_.Of(graph.outputs()[i]);
      if (source == names_.OfOutput(graph, i)) continue;
      const size_t opened = out.Open(GraphField::kNode);
      out.Text(NodeField::kInput, source);
      out.Text(NodeField::kOutput, names_.OfOutput(graph, i));
      out.Text(NodeField::kOp, "Identity");
      out.Close(opened);
    }
  }

  void WriteInitializer(const Tensor& tensor, const Value& value, WireWriter& out) {
    has_initializers_ = true;
    const size_t opened = out.Open(GraphField::kInitializer);
    WriteTensorHeader(tensor, names_.Of(&value), out);
    if (data_ != nullptr && tensor.bytes().size() >= kSmallestExternal) {
      WriteExternal(tensor.bytes(), out);
    } else {
      WriteTensorElements(tensor, out);
    }
    out.Fields(value.passthrough);
    out.Close(opened);
  }

  void WriteExternal(const Bytes& bytes, WireWriter& out) {
    const size_t offset =
        RoundUp(static_cast<int64_t>(data_->size),
                bytes.size() >= kSmallestAligned ? DataFile::kPage : kElementAlignment);
    data_->pieces.push_back({.offset = offset, .bytes = bytes});
    data_->size = offset + bytes.size();
    const auto entry = [&out](std::string_view key, const absl::AlphaNum& value) {
      const size_t opened = out.Open(TensorField::kExternalData);
      out.Text(EntryField::kKey, key);
      out.Text(EntryField::kValue, value.Piece());
      out.Close(opened);
    };
    entry("location", data_->location);
    entry("offset", offset);
    entry("length", bytes.size());
    out.Integer(TensorField::kLocation, 1);
  }

  static void WritePort(int field, std::string_view name, const Port& port, WireWriter& out) {
    const size_t opened = out.Open(field);
    WriteValueInfo(name, port.declared, port.passthrough, out);
    out.Close(opened);
  }

  // Viewers show these. All values get one if that adds little to the file, else those that had
  // one.
  void WriteValueInfos(const Graph& graph, WireWriter& out) const {
    const size_t weights = graph.parent() == nullptr && data_ != nullptr ? data_->size : 0;
    const size_t slack = ((out.size() + weights) / 400) + (graph.parent() == nullptr ? 24000 : 0);
    WireWriter all;
    WireWriter declared;
    bool all_fit = true;
    for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
      for (const Value* value : node->outputs()) {
        if (value == nullptr) continue;
        if (NeedsInfo(*value)) WriteInfoOf(*value, declared);
        if (all_fit) WriteInfoOf(*value, all);
        all_fit = all_fit && all.size() <= declared.size() + slack;
      }
    }
    out.Fields(all_fit ? all.head() : declared.head());
  }

  void WriteInfoOf(const Value& value, WireWriter& out) const {
    const auto is_port = [&](const Use& use) {
      return use.node->is_return() &&
             names_.OfOutput(use.node->graph(), use.index) == names_.Of(&value);
    };
    if (!IsComplete(value.type()) || std::ranges::any_of(value.uses(), is_port)) return;
    const size_t opened = out.Open(GraphField::kValueInfo);
    // What the file says of a custom operator's result is all that its readers have.
    const bool is_custom =
        value.rank() < 0 && !value.producer()->op().domain.empty() && !value.passthrough.empty();
    WriteValueInfo(names_.Of(&value),
                   is_custom ? DeclaredType(value)
                             : StatedType(size_names_.TypeOf(value), value, names_.Of(&value)),
                   value.passthrough, out);
    out.Close(opened);
  }

  const Model* model_;
  DataFile* data_;
  ValueNames names_;
  StatedNames size_names_;
  bool states_sizes_;
  bool has_initializers_ = false;
};

}  // namespace

WireWriter WriteModelProto(const Model& model, DataFile* data) {
  return ModelWriter(model, data).Write();
}

}  // namespace foldc
