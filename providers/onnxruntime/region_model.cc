#include "providers/onnxruntime/region_model.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/onnx/fields.h"
#include "compiler/onnx/wire.h"
#include "runtime/base/checksum.h"

namespace foldc::provider {
namespace {

using runtime::Error;

template <typename Value>
Value Scalar(Ort::ConstOpAttr attribute) {
  Value value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <typename Value>
std::vector<Value> List(Ort::ConstOpAttr attribute) {
  std::vector<Value> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

std::string NameOf(Ort::ConstValueInfo value) { return value == nullptr ? "" : value.GetName(); }

WireWriter ShapeProto(Ort::ConstTensorTypeAndShapeInfo type) {
  const std::vector<int64_t> sizes = type.GetShape();
  const std::vector<const char*> names = type.GetSymbolicDimensions();
  WireWriter shape;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    WireWriter dim;
    if (sizes[axis] >= 0) {
      dim.Integer(ShapeField::kDimValue, sizes[axis]);
    } else if (*names[axis] != '\0') {
      dim.Text(ShapeField::kDimName, names[axis]);
    }
    shape.Message(ShapeField::kDim, dim);
  }
  return shape;
}

WireWriter ValueInfoProto(Ort::ConstValueInfo value, bool with_shape) {
  WireWriter info;
  info.Text(ValueInfoField::kName, value.GetName());
  const auto type = TensorTypeOf(value);
  if (!type) return info;
  WireWriter tensor;
  tensor.Integer(TypeField::kElement, type->GetElementType());
  if (with_shape && type->HasShape()) tensor.Message(TypeField::kShape, ShapeProto(*type));
  WireWriter any;
  any.Message(TypeField::kTensor, tensor);
  info.Message(ValueInfoField::kType, any);
  return info;
}

WireWriter EntryProto(std::string_view key, std::string_view value) {
  WireWriter entry;
  entry.Text(EntryField::kKey, key);
  entry.Text(EntryField::kValue, value);
  return entry;
}

std::string_view BytesOf(Ort::ConstValue tensor) {
  return {static_cast<const char*>(tensor.GetTensorRawData()), tensor.GetTensorSizeInBytes()};
}

// Null if it has none.
Ort::ConstValue InitializerOf(Ort::ConstValueInfo value) {
  Ort::ConstValue tensor{nullptr};
  Ort::ThrowOnError(value.GetInitializer(tensor));
  return tensor;
}

class GraphWriter {
 public:
  // `data` is the external data so far.
  explicit GraphWriter(std::vector<std::string_view> data = {}) : data_(std::move(data)) {
    for (const std::string_view piece : data_) data_bytes_ += piece.size();
  }

  void AddNode(Ort::ConstNode node, const std::string& name, WireWriter& graph) {
    WireWriter proto;
    for (const auto& input : node.GetInputs()) proto.Text(NodeField::kInput, NameOf(input));
    for (const auto& output : node.GetOutputs()) proto.Text(NodeField::kOutput, NameOf(output));
    proto.Text(NodeField::kName, name);
    proto.Text(NodeField::kOp, node.GetOperatorType());
    proto.Text(NodeField::kDomain, node.GetDomain());
    // ONNX Runtime keeps them in a hash table, and the cache needs the same bytes each time.
    std::vector<Ort::ConstOpAttr> attributes = node.GetAttributes();
    std::ranges::sort(attributes, {}, &Ort::ConstOpAttr::GetName);
    const std::vector<Ort::AttrNameSubgraph> subgraphs = node.GetSubgraphs();
    for (const Ort::ConstOpAttr& attribute : attributes) {
      const auto subgraph =
          std::ranges::find(subgraphs, attribute.GetName(), &Ort::AttrNameSubgraph::attr_name);
      WireWriter written;
      written.Text(AttributeField::kName, attribute.GetName());
      if (subgraph == subgraphs.end()) {
        written.Integer(AttributeField::kType, WriteContent(attribute, written));
      } else {
        written.Integer(AttributeField::kType, AttributeKind::kGraph);
        written.Message(AttributeField::kGraph, Subgraph(subgraph->sub_graph, name));
      }
      proto.Message(NodeField::kAttribute, written);
    }
    graph.Message(GraphField::kNode, proto);
  }

  void AddInitializer(Ort::ConstValueInfo value, WireWriter& graph) {
    AddConstant(value.GetName(), InitializerOf(value), graph);
  }

  void AddConstant(const std::string& name, Ort::ConstValue tensor, WireWriter& graph) {
    WireWriter proto = TensorProto(tensor, /*lasts=*/true);
    proto.Text(TensorField::kName, name);
    graph.Message(GraphField::kInitializer, proto);
  }

  std::vector<std::string_view> TakeData() { return std::move(data_); }

 private:
  WireWriter TensorProto(Ort::ConstValue tensor, bool lasts) {
    constexpr size_t kMostInlineBytes = 1024;
    constexpr int kExternal = 1;  // TensorProto.DataLocation
    const Ort::TensorTypeAndShapeInfo type = tensor.GetTensorTypeAndShapeInfo();
    if (type.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
      throw Error("it has a tensor of strings");
    }
    WireWriter proto;
    for (const int64_t size : type.GetShape()) proto.Integer(TensorField::kDims, size);
    proto.Integer(TensorField::kDType, type.GetElementType());
    const std::string_view bytes = BytesOf(tensor);
    if (!lasts || bytes.size() <= kMostInlineBytes) {
      proto.Text(TensorField::kRaw, bytes);
      return proto;
    }
    constexpr int kData = TensorField::kExternalData;
    proto.Message(kData, EntryProto("location", runtime::ModelSource::kDataName));
    proto.Message(kData, EntryProto("offset", std::to_string(data_bytes_)));
    proto.Message(kData, EntryProto("length", std::to_string(bytes.size())));
    proto.Integer(TensorField::kLocation, kExternal);
    data_.push_back(bytes);
    data_bytes_ += bytes.size();
    return proto;
  }

  // Returns the attribute's kind.
  int WriteContent(Ort::ConstOpAttr attribute, WireWriter& out) {
    switch (attribute.GetType()) {
      case ORT_OP_ATTR_INT:
        out.Integer(AttributeField::kInt, Scalar<int64_t>(attribute));
        return AttributeKind::kInt;
      case ORT_OP_ATTR_FLOAT:
        out.Float(AttributeField::kFloat, Scalar<float>(attribute));
        return AttributeKind::kFloat;
      case ORT_OP_ATTR_STRING:
        out.Text(AttributeField::kString, Scalar<std::string>(attribute));
        return AttributeKind::kString;
      case ORT_OP_ATTR_INTS:
        for (const int64_t item : List<int64_t>(attribute))
          out.Integer(AttributeField::kInts, item);
        return AttributeKind::kInts;
      case ORT_OP_ATTR_FLOATS:
        for (const float item : List<float>(attribute)) out.Float(AttributeField::kFloats, item);
        return AttributeKind::kFloats;
      case ORT_OP_ATTR_STRINGS:
        for (const auto& item : List<std::string>(attribute))
          out.Text(AttributeField::kStrings, item);
        return AttributeKind::kStrings;
      case ORT_OP_ATTR_TENSOR: {
        Ort::Value tensor;
        Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(tensor));
        out.Message(AttributeField::kTensor, TensorProto(tensor.GetConst(), /*lasts=*/false));
        return AttributeKind::kTensor;
      }
      default:
        throw Error("its attribute " + attribute.GetName() +
                    " is of a kind that foldc cannot read");
    }
  }

  WireWriter Subgraph(Ort::ConstGraph graph, const std::string& node_name) {
    WireWriter proto;
    proto.Text(GraphField::kName, graph.GetName());
    for (const auto& node : graph.GetNodes()) AddNode(node, node_name, proto);
    std::vector<Ort::ConstValueInfo> initializers = graph.GetInitializers();
    std::ranges::sort(initializers, {}, NameOf);
    for (const auto& initializer : initializers) AddInitializer(initializer, proto);
    for (const auto& input : graph.GetInputs()) {
      if (input.IsConstantInitializer()) continue;
      proto.Message(GraphField::kInput, ValueInfoProto(input, true));
    }
    for (const auto& output : graph.GetOutputs()) {
      proto.Message(GraphField::kOutput, ValueInfoProto(output, true));
    }
    return proto;
  }

  std::vector<std::string_view> data_;
  size_t data_bytes_ = 0;
};

}  // namespace

std::vector<Ort::ConstValueInfo> ValuesReadBy(Ort::ConstNode node) {
  std::vector<Ort::ConstValueInfo> values = node.GetInputs();
  std::erase_if(values, [](Ort::ConstValueInfo value) { return value == nullptr; });
  std::vector<Ort::ConstValueInfo> captured = node.GetImplicitInputs();
  std::ranges::sort(captured, {}, NameOf);
  values.insert(values.end(), captured.begin(), captured.end());
  return values;
}

std::optional<Ort::ConstTensorTypeAndShapeInfo> TensorTypeOf(Ort::ConstValueInfo value) {
  const OrtTypeInfo* known = nullptr;
  const Ort::Status status(Ort::GetApi().GetValueInfoTypeInfo(value, &known));
  if (!status.IsOK() || known == nullptr) return std::nullopt;
  const Ort::ConstTypeInfo type(known);
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return std::nullopt;
  return type.GetTensorTypeAndShapeInfo();
}

std::string WhyUnwritable(Ort::ConstNode node) {
  std::string cause;
  runtime::Guard(cause, [&] {
    GraphWriter writer;
    WireWriter graph;
    writer.AddNode(node, "", graph);
    for (const Ort::ConstValueInfo& value : ValuesReadBy(node)) {
      if (value.IsConstantInitializer()) writer.AddInitializer(value, graph);
    }
  });
  return cause;
}

bool DefaultInput::IsAtDefault(Ort::ConstValue given) const {
  return given.GetTensorTypeAndShapeInfo().GetShape() == shape &&
         runtime::Checksum(BytesOf(given)) == checksum;
}

RegionModel::RegionModel(Ort::ConstGraph graph, const std::vector<Ort::ConstNode>& nodes,
                         const std::vector<Ort::ConstValueInfo>& outputs) {
  constexpr int64_t kFirstIrWithPlainInitializers = 4;
  GraphWriter writer;
  WireWriter proto;
  proto.Text(GraphField::kName, "region");
  std::unordered_set<std::string> defined;
  for (size_t position = 0; position < nodes.size(); ++position) {
    for (const Ort::ConstValueInfo& value : ValuesReadBy(nodes[position])) {
      if (!defined.insert(value.GetName()).second) continue;
      if (value.IsConstantInitializer()) {
        writer.AddInitializer(value, proto);
      } else if (const Ort::ConstValue tensor = InitializerOf(value); tensor != nullptr) {
        defaults_.push_back({value.GetName(), tensor.GetTensorTypeAndShapeInfo().GetShape(),
                             runtime::Checksum(BytesOf(tensor)),
                             ValueInfoProto(value, true).head()});
        initializers_.push_back(tensor);
      } else {
        proto.Message(GraphField::kInput, ValueInfoProto(value, true));
      }
    }
    writer.AddNode(nodes[position], std::to_string(position), proto);
    for (const auto& output : nodes[position].GetOutputs()) defined.insert(NameOf(output));
  }
  for (const auto& output : outputs)
    proto.Message(GraphField::kOutput, ValueInfoProto(output, false));

  WireWriter model;
  model.Integer(ModelField::kIrVersion,
                std::max(graph.GetOnnxIRVersion(), kFirstIrWithPlainInitializers));
  std::vector<Ort::OperatorSet> opsets = graph.GetOperatorSets();
  std::ranges::sort(opsets, {}, &Ort::OperatorSet::domain);
  for (const Ort::OperatorSet& opset : opsets) {
    WireWriter entry;
    entry.Text(OpsetField::kDomain, opset.domain);
    entry.Integer(OpsetField::kVersion, opset.version);
    model.Message(ModelField::kOpset, entry);
  }
  model_fields_ = model.head();
  graph_fields_ = proto.head();
  data_ = writer.TakeData();
}

runtime::ModelSource RegionModel::SourceWith(const std::vector<Ort::ConstValue>& values) {
  GraphWriter writer(data_);
  WireWriter graph;
  graph.Fields(graph_fields_);
  for (size_t i = 0; i < defaults_.size(); ++i) {
    if (values[i] == nullptr) {
      graph.Text(GraphField::kInput, defaults_[i].declaration);
    } else {
      writer.AddConstant(defaults_[i].name, values[i], graph);
    }
  }
  WireWriter model;
  model.Fields(model_fields_);
  model.Message(ModelField::kGraph, graph);
  proto_ = model.head();
  return {.pieces = {proto_}, .data = writer.TakeData()};
}

void RegionModel::KeepWeights() {
  for (const std::string_view piece : data_) {
    kept_data_.insert(kept_data_.end(), piece.begin(), piece.end());
  }
  data_ = {{kept_data_.data(), kept_data_.size()}};
}

}  // namespace foldc::provider
