#include "compiler/infer/onnx_bridge.h"

#include <algorithm>
#include <deque>
#include <exception>

#include "absl/strings/numbers.h"
#include "compiler/base/status.h"
#include "compiler/infer/preconditions.h"
#include "compiler/onnx/attribute_proto.h"
#include "compiler/onnx/schemas.h"
#include "compiler/onnx/type_proto.h"
#include "onnx/defs/schema.h"

namespace foldc {
namespace {

// Inference reads the elements of shapes, axes and scales, never those of weights.
constexpr size_t kLargestReadInput = size_t{1} << 16;

template <typename Message>
Message Parsed(const WireWriter& writer) {
  Message message;
  if (!message.ParseFromString(writer.Flatten())) message.Clear();
  return message;
}

// Carries symbolic sizes through the library as names: their positions in a list.
class TypeConverter {
 public:
  onnx::TypeProto ToProto(const Type& type) {
    onnx::TypeProto proto;
    if (!type.is_tensor()) {
      WireWriter writer;
      WriteTypeProto(WithoutSymbols(type), writer);
      return Parsed<onnx::TypeProto>(writer);
    }
    proto.mutable_tensor_type()->set_elem_type(static_cast<int>(type.dtype));
    if (!type.dims) return proto;
    onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
    for (const Dim& size : *type.dims) {
      onnx::TensorShapeProto::Dimension& dim = *shape.add_dim();
      if (size.is_number()) dim.set_dim_value(size.number());
      if (size.is_symbolic()) dim.set_dim_param(absl::StrCat(IndexOf(size)));
    }
    return proto;
  }

  Type FromProto(const onnx::TypeProto& proto) const {
    if (!proto.has_tensor_type()) {
      return WithoutSymbols(ReadTypeProto(proto.SerializeAsString()).value_or(Type()));
    }
    const onnx::TypeProto::Tensor& tensor = proto.tensor_type();
    Type type = Type::OfTensor(DTypeFromOnnx(tensor.elem_type()).value_or(DType::kUndefined));
    if (!tensor.has_shape()) return type;
    Dims& dims = type.dims.emplace();
    for (const onnx::TensorShapeProto::Dimension& dim : tensor.shape().dim()) {
      size_t index = 0;
      if (absl::SimpleAtoi(dim.dim_param(), &index) && index < symbols_.size()) {
        dims.push_back(symbols_[index]);
      } else {
        dims.push_back(dim.has_dim_value() ? Dim(dim.dim_value()) : Dim());
      }
    }
    return type;
  }

 private:
  // The tensors of a sequence may differ in the sizes that are not numbers.
  static Type WithoutSymbols(Type type) {
    if (type.content) type.content = std::make_shared<const Type>(WithoutSymbols(*type.content));
    if (type.dims) std::ranges::replace_if(*type.dims, &Dim::is_symbolic, Dim());
    return type;
  }

  size_t IndexOf(const Dim& size) {
    const auto found =
        std::ranges::find_if(symbols_, [&](const Dim& other) { return other.SurelyEquals(size); });
    if (found != symbols_.end()) return found - symbols_.begin();
    symbols_.push_back(size);
    return symbols_.size() - 1;
  }

  Dims symbols_;
};

// A node as the library's callbacks see it. Messages are made when they are asked for.
class NodeContext final : public onnx::InferenceContext {
 public:
  NodeContext(const Node& node, absl::Span<const Type> input_types)
      : node_(&node), inputs_(node.num_inputs()), outputs_(node.num_outputs()) {
    for (int i = 0; i < node.num_inputs(); ++i) {
      if (node.input(i) == nullptr) continue;
      inputs_[i] = types_.ToProto(input_types.empty() ? node.input(i)->type() : input_types[i]);
    }
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const std::vector<Attribute>& list = node_->attributes().list();
    const auto attribute = std::ranges::find(list, name, &Attribute::name);
    if (attribute == list.end()) return nullptr;
    WireWriter writer;
    WriteAttributeProto(*attribute, writer);
    return &attributes_.emplace_back(Parsed<onnx::AttributeProto>(writer));
  }

  size_t getNumInputs() const override { return inputs_.size(); }
  // An unknown type is an empty message: rules do not expect null for an input that is there.
  const onnx::TypeProto* getInputType(size_t index) const override {
    const onnx::TypeProto& type = inputs_.at(index);
    return node_->input(static_cast<int>(index)) == nullptr ? nullptr : &type;
  }
  const onnx::TensorProto* getInputData(size_t index) const override {
    const Value* input = node_->input(static_cast<int>(index));
    const Tensor* tensor = input == nullptr ? nullptr : input->constant();
    if (tensor == nullptr || tensor->byte_size() > kLargestReadInput) return nullptr;
    WireWriter writer;
    WriteTensorHeader(*tensor, "", writer);
    WriteTensorElements(*tensor, writer);
    return &tensors_.emplace_back(Parsed<onnx::TensorProto>(writer));
  }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override {
    return nullptr;
  }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override {
    return nullptr;
  }

  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &outputs_.at(index); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override {
    return nullptr;
  }

  std::vector<Type> OutputTypes() const {
    std::vector<Type> types;
    types.reserve(outputs_.size());
    for (const onnx::TypeProto& output : outputs_) types.push_back(types_.FromProto(output));
    return types;
  }

  const Node& node() const { return *node_; }

 private:
  const Node* node_;
  TypeConverter types_;
  std::vector<onnx::TypeProto> inputs_;
  std::vector<onnx::TypeProto> outputs_;
  mutable std::deque<onnx::AttributeProto> attributes_;
  mutable std::deque<onnx::TensorProto> tensors_;
};

class CallContext final : public onnx::FunctionBodyBuildContext {
 public:
  CallContext(const Node& call, absl::Span<const Type> input_types) : context_(call, input_types) {}

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    return context_.getAttribute(name);
  }
  bool hasInput(int index) const override { return context_.node().input(index) != nullptr; }
  bool hasOutput(int index) const override { return context_.node().output(index) != nullptr; }
  const onnx::TypeProto* getInputType(int index) const override {
    const onnx::TypeProto* type = hasInput(index) ? context_.getInputType(index) : nullptr;
    return type == nullptr || type->value_case() == onnx::TypeProto::VALUE_NOT_SET ? nullptr : type;
  }

 private:
  NodeContext context_;
};

absl::Status CheckParameters(ValueSpan values, int least, int most, std::string_view what,
                             const std::vector<onnx::OpSchema::FormalParameter>& formals) {
  if (std::ssize(values) < least || std::ssize(values) > most) {
    return Invalid("it has ", values.size(), " ", what, "s, but the operator takes ",
                   std::ssize(values) < least ? "at least " : "at most ",
                   std::ssize(values) < least ? least : most);
  }
  for (size_t i = 0; i < values.size() && !formals.empty(); ++i) {
    const auto& formal = formals[std::min(i, formals.size() - 1)];
    const bool is_needed = formal.GetOption() == onnx::OpSchema::Single ||
                           (formal.GetOption() == onnx::OpSchema::Variadic && what == "input");
    if (values[i] == nullptr && is_needed) {
      return Invalid("its ", what, " ", i, " (", formal.GetName(), ") may not be omitted");
    }
  }
  return absl::OkStatus();
}

// In the order of Attribute::Content.
constexpr std::array kAttributeKinds = {onnx::AttributeProto::INT,    onnx::AttributeProto::FLOAT,
                                        onnx::AttributeProto::STRING, onnx::AttributeProto::TENSOR,
                                        onnx::AttributeProto::INTS,   onnx::AttributeProto::FLOATS,
                                        onnx::AttributeProto::STRINGS};

absl::Status CheckAttribute(const Node& node, const onnx::OpSchema::Attribute& formal) {
  const std::vector<Attribute>& list = node.attributes().list();
  const auto given = std::ranges::find(list, formal.name, &Attribute::name);
  if (given == list.end()) {
    const bool is_graph = formal.type == onnx::AttributeProto::GRAPH;
    if (!formal.required || (is_graph && node.subgraph(formal.name) != nullptr)) {
      return absl::OkStatus();
    }
    return Invalid("it lacks the attribute ", formal.name);
  }
  const size_t kind = given->content.index();
  const bool fits = kind < kAttributeKinds.size() ? kAttributeKinds[kind] == formal.type
                                                  : formal.type > onnx::AttributeProto::GRAPHS;
  return fits ? absl::OkStatus() : Invalid("its attribute ", formal.name, " is of the wrong kind");
}

// The newest body that is no newer than `opset`, or else the oldest.
int BodyVersion(const std::vector<int>& versions, int opset) {
  const auto newer = std::ranges::upper_bound(versions, opset);
  return newer == versions.begin() ? versions.front() : *std::prev(newer);
}

Attributes DefaultsOf(const onnx::OpSchema& schema) {
  Attributes defaults;
  for (const auto& [name, formal] : schema.attributes()) {
    if (!formal.default_value.has_type()) continue;
    const std::string proto = formal.default_value.SerializeAsString();
    const ProtoSource source{.file = Bytes::Copy(proto.data(), proto.size())};
    absl::StatusOr<AttributeMessage> message = ReadAttributeProto(source.file.view(), source);
    if (message.ok() && message->content) defaults.Set(name, *message->content);
  }
  return defaults;
}

}  // namespace

absl::Status CheckAgainstSchema(const Node& node) {
  const onnx::OpSchema* schema = FindSchema(node.op());
  if (schema == nullptr) return absl::OkStatus();
  FOLDC_RETURN_IF_ERROR(CheckParameters(node.inputs(), schema->min_input(), schema->max_input(),
                                        "input", schema->inputs()));
  FOLDC_RETURN_IF_ERROR(CheckParameters(node.outputs(), schema->min_output(), schema->max_output(),
                                        "output", schema->outputs()));
  for (const auto& [name, formal] : schema->attributes()) {
    FOLDC_RETURN_IF_ERROR(CheckAttribute(node, formal));
  }
  return CheckPreconditions(node);
}

absl::StatusOr<std::vector<Type>> InferWithSchema(const Node& node) {
  const onnx::OpSchema* schema = FindSchema(node.op());
  if (schema == nullptr) return Declined("its opset has no such operator");
  if (node.Is("Einsum") && !IsPlainEinsum(node)) {
    return std::vector{Type::OfTensor(node.input(0)->dtype())};
  }
  NodeContext context(node, {});
  try {
    schema->GetTypeAndShapeInferenceFunction()(context);
    schema->CheckInputOutputType(context);
  } catch (const std::exception& error) {
    const std::string message = Quoted(error.what());
    return Invalid(message.substr(1, message.size() - 2));
  }
  return context.OutputTypes();
}

bool SchemaHasFunction(const OpName& op) {
  const onnx::OpSchema* schema = FindSchema(op);
  return schema != nullptr && (schema->HasFunction() || schema->HasContextDependentFunction());
}

absl::StatusOr<SchemaFunction> BuildSchemaFunction(const Node& call,
                                                   absl::Span<const Type> input_types) {
  if (!SchemaHasFunction(call.op())) return Declined("ONNX does not define it as a function");
  if (!call.subgraphs().empty()) return Declined("its function takes a graph as an attribute");
  const onnx::OpSchema& schema = *FindSchema(call.op());
  onnx::FunctionProto built;
  const onnx::FunctionProto* body = &built;
  try {
    if (!schema.HasContextDependentFunction()) {
      body = schema.GetFunction(BodyVersion(schema.function_opset_versions(), call.opset()));
    } else if (!schema.BuildContextDependentFunction(
                   CallContext(call, input_types), built,
                   BodyVersion(schema.context_dependent_function_opset_versions(), call.opset()))) {
      body = nullptr;
    }
  } catch (const std::exception& error) {
    return Declined("ONNX cannot build its function: ", Quoted(error.what()));
  }
  if (body == nullptr) return Declined("ONNX has no function for these inputs and attributes");
  return SchemaFunction{.proto = body->SerializeAsString(), .defaults = DefaultsOf(schema)};
}

}  // namespace foldc
