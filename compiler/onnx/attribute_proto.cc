#include "compiler/onnx/attribute_proto.h"

#include <cstring>

#include "compiler/base/status.h"
#include "compiler/onnx/fields.h"

namespace foldc {
namespace {

struct Fields {
  int64_t kind = 0;
  float real = 0;
  int64_t integer = 0;
  std::string_view text;  // A string or a TensorProto.
  std::string floats;
  Ints ints;
  std::vector<std::string> strings;
};

void ReadField(WireReader& reader, Fields& fields, AttributeMessage& message) {
  switch (reader.number()) {
    case AttributeField::kName:
      message.name = reader.Text();
      break;
    case AttributeField::kReference:
      message.reference = reader.Text();
      break;
    case AttributeField::kType:
      fields.kind = reader.Integer();
      break;
    case AttributeField::kFloat:
      fields.real = reader.Float();
      break;
    case AttributeField::kInt:
      fields.integer = reader.Integer();
      break;
    case AttributeField::kString:
    case AttributeField::kTensor:
      if (!reader.Text().empty()) fields.text = reader.Text();
      break;
    case AttributeField::kGraph:
    case AttributeField::kGraphs:
      message.graphs.push_back(reader.Text());
      break;
    case AttributeField::kFloats:
      fields.floats += reader.Elements();
      break;
    case AttributeField::kInts:
      reader.AppendIntegers(fields.ints);
      break;
    case AttributeField::kStrings:
      fields.strings.emplace_back(reader.Text());
      break;
    default:
      break;
  }
}

absl::StatusOr<Attribute::Content> ContentOf(Fields& fields, std::string_view proto,
                                             const ProtoSource& source) {
  switch (fields.kind) {
    case AttributeKind::kFloat:
      return fields.real;
    case AttributeKind::kInt:
      return fields.integer;
    case AttributeKind::kString:
      return std::string(fields.text);
    case AttributeKind::kTensor: {
      FOLDC_ASSIGN_OR_RETURN(NamedTensor named, ReadTensorProto(fields.text, source));
      return std::move(named.tensor);
    }
    case AttributeKind::kFloats: {
      std::vector<float> values(fields.floats.size() / sizeof(float));
      if (!values.empty()) {
        std::memcpy(values.data(), fields.floats.data(), values.size() * sizeof(float));
      }
      return values;
    }
    case AttributeKind::kInts:
      return std::move(fields.ints);
    case AttributeKind::kStrings:
      return std::move(fields.strings);
    default:
      return OpaqueAttribute{.proto = std::string(proto)};
  }
}

// Writes a content and returns its kind.
struct ContentWriter {
  int operator()(int64_t value) const {
    out->Integer(AttributeField::kInt, value);
    return AttributeKind::kInt;
  }
  int operator()(float value) const {
    out->Float(AttributeField::kFloat, value);
    return AttributeKind::kFloat;
  }
  int operator()(const std::string& value) const {
    out->Text(AttributeField::kString, value);
    return AttributeKind::kString;
  }
  int operator()(const Tensor& value) const {
    const size_t opened = out->Open(AttributeField::kTensor);
    WriteTensorHeader(value, "", *out);
    WriteTensorElements(value, *out);
    out->Close(opened);
    return AttributeKind::kTensor;
  }
  int operator()(const Ints& values) const {
    for (const int64_t value : values) out->Integer(AttributeField::kInts, value);
    return AttributeKind::kInts;
  }
  int operator()(const std::vector<float>& values) const {
    for (const float value : values) out->Float(AttributeField::kFloats, value);
    return AttributeKind::kFloats;
  }
  int operator()(const std::vector<std::string>& values) const {
    for (const std::string& value : values) out->Text(AttributeField::kStrings, value);
    return AttributeKind::kStrings;
  }
  int operator()(const OpaqueAttribute& value) const {
    for (WireReader reader(value.proto); reader.Next();) {
      if (reader.number() != AttributeField::kName) out->Fields(reader.field());
    }
    return 0;
  }

  WireWriter* out;
};

}  // namespace

absl::StatusOr<AttributeMessage> ReadAttributeProto(std::string_view proto,
                                                    const ProtoSource& source,
                                                    bool is_in_function) {
  AttributeMessage message;
  Fields fields;
  int evident_kind = 0;  // For the oldest files, which do not state it.
  WireReader reader(proto);
  while (reader.Next()) {
    ReadField(reader, fields, message);
    if (reader.number() > AttributeField::kName && reader.number() <= AttributeField::kGraphs) {
      evident_kind = reader.number() - 1;
    }
  }
  FOLDC_RETURN_IF_ERROR(reader.status());
  if (fields.kind == 0) fields.kind = evident_kind;
  message.is_graph_list = fields.kind == AttributeKind::kGraphs;
  if (fields.kind != AttributeKind::kGraph && !message.is_graph_list) message.graphs.clear();
  if (!is_in_function) message.reference = {};
  if (message.reference.empty() && message.graphs.empty()) {
    FOLDC_ASSIGN_OR_RETURN(message.content, ContentOf(fields, proto, source));
  }
  return message;
}

void WriteAttributeProto(const Attribute& attribute, WireWriter& out) {
  out.Text(AttributeField::kName, attribute.name);
  const int kind = std::visit(ContentWriter{&out}, attribute.content);
  if (kind != 0) out.Integer(AttributeField::kType, kind);
}

}  // namespace foldc
