#include "compiler/onnx/node_proto.h"

#include <algorithm>

#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/onnx/fields.h"

namespace foldc {
namespace {

template <typename T>
Tensor ListTensor(absl::Span<const T> values) {
  return Tensor::Of<T>({std::ssize(values)}, values);
}

absl::Status ReadAttribute(std::string_view proto, const ProtoSource& source,
                           const CallArguments& arguments, NodeFields& node) {
  if (node.attributes.list().size() + node.subgraphs.size() >= kMaxAttributes) {
    return Declined("it has more than ", kMaxAttributes, " attributes, which is the limit");
  }
  FOLDC_ASSIGN_OR_RETURN(AttributeMessage message,
                         ReadAttributeProto(proto, source, arguments.call != nullptr));
  if (message.content) {
    node.attributes.Set(message.name, *std::move(message.content));
  } else if (message.reference.empty()) {
    node.subgraphs.push_back(std::move(message));
  } else if (arguments.call->subgraph(message.reference) != nullptr) {
    if (!NamesAGraph(proto)) return Invalid("its attribute ", Quoted(message.name), " is no graph");
    message.graphs.clear();
    node.subgraphs.push_back(std::move(message));
  } else if (const auto given = std::ranges::find(arguments.attributes.list(), message.reference,
                                                  &Attribute::name);
             given != arguments.attributes.list().end()) {
    node.attributes.Set(message.name, given->content);
  }
  return absl::OkStatus();
}

}  // namespace

bool NamesAGraph(std::string_view attribute) {
  int64_t kind = 0;
  for (WireReader field(attribute); field.Next();) {
    if (field.number() == AttributeField::kType) kind = field.Integer();
  }
  return (kind == AttributeKind::kGraph || kind == AttributeKind::kGraphs) &&
         !TextField(attribute, AttributeField::kReference).empty();
}

absl::Status ReadNodeProto(std::string_view proto, const ProtoSource& source,
                           const CallArguments& arguments, NodeFields& node) {
  WireReader reader(proto);
  while (reader.Next()) {
    switch (reader.number()) {
      case NodeField::kInput:
        node.inputs.push_back(reader.Text());
        break;
      case NodeField::kOutput:
        node.outputs.push_back(reader.Text());
        break;
      case NodeField::kName:
        node.name = reader.Text();
        break;
      case NodeField::kOp:
        node.op.type = reader.Text();
        break;
      case NodeField::kDomain:
        node.op.domain = NormalizedDomain(reader.Text());
        break;
      case NodeField::kAttribute:
        FOLDC_RETURN_IF_ERROR(ReadAttribute(reader.Text(), source, arguments, node));
        break;
      default:
        node.passthrough += reader.field();
    }
  }
  FOLDC_RETURN_IF_ERROR(reader.status());
  return node.op.type.empty() ? Invalid("it names no operator") : absl::OkStatus();
}

std::optional<Tensor> ValueOfConstant(const Attributes& attributes) {
  if (const auto* value = attributes.Find<Tensor>("value")) return *value;
  if (const auto* value = attributes.Find<int64_t>("value_int")) return Tensor::Scalar(*value);
  if (const auto* value = attributes.Find<float>("value_float")) return Tensor::Scalar(*value);
  if (const auto* value = attributes.Find<Ints>("value_ints")) return Tensor::Vector(*value);
  if (const auto* value = attributes.Find<std::vector<float>>("value_floats")) {
    return ListTensor<float>(*value);
  }
  if (const auto* value = attributes.Find<std::string>("value_string")) {
    return Tensor::OfStrings({}, {*value});
  }
  if (const auto* value = attributes.Find<std::vector<std::string>>("value_strings")) {
    return Tensor::OfStrings({std::ssize(*value)}, *value);
  }
  return std::nullopt;
}

}  // namespace foldc
