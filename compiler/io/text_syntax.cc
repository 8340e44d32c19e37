#include "compiler/io/text_syntax.h"

#include <array>
#include <charconv>
#include <cstring>
#include <exception>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/io/subnormals.h"
#include "compiler/tensor/dtype.h"
#include "onnx/defs/parser.h"
#include "onnx/defs/printer.h"

namespace foldc {
namespace {

using google::protobuf::Message;

constexpr int kDefaultIrVersion = 10;

// The parser recurses at each bracket.
bool NestsTooDeeply(std::string_view text) {
  int depth = 0;
  char closer = 0;  // Of the string or comment that the scan is in.
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (closer != 0) {
      if (letter == '\\' && closer == '"') ++i;
      if (letter == closer) closer = 0;
    } else if (letter == '"' || letter == '#') {
      closer = letter == '"' ? '"' : '\n';
    } else if (letter == '(' || letter == '{' || letter == '[') {
      if (++depth > 4 * kMaxNesting) return true;
    } else if (letter == ')' || letter == '}' || letter == ']') {
      --depth;
    }
  }
  return false;
}

absl::Status SyntaxError(std::string_view message) {
  constexpr size_t kLongest = 400;
  return Invalid("it is neither a binary ONNX model nor ONNX's text syntax: ",
                 Quoted(absl::StrReplaceAll(message.substr(0, kLongest), {{"\n", " "}})));
}

// ONNX's printer leaves out or rounds the elements of most types. It does print the keys of
// external data, so the elements pass through it as one, between marks that then become braces.
constexpr std::string_view kElementsMark = "foldc.elements";

template <typename T>
std::string ListOf(std::string_view bytes) {
  std::string list;
  for (size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) {
    T element;
    std::memcpy(&element, bytes.data() + at, sizeof(T));
    std::array<char, 32> digits{};
    if (at > 0) list += ',';
    list.append(digits.data(), std::to_chars(digits.begin(), digits.end(), element).ptr);
  }
  return list;
}

// Small floats are spelled as their bits, and packed types as their bytes.
std::string ElementsText(DType type, std::string_view bytes) {
  if (type == DType::kFloat32 || type == DType::kComplex64) return ListOf<float>(bytes);
  if (type == DType::kFloat64 || type == DType::kComplex128) return ListOf<double>(bytes);
  const bool is_signed = IsSignedInteger(type);
  switch (BytesOf(type)) {
    case 8:
      return is_signed ? ListOf<int64_t>(bytes) : ListOf<uint64_t>(bytes);
    case 4:
      return is_signed ? ListOf<int32_t>(bytes) : ListOf<uint32_t>(bytes);
    case 2:
      return is_signed ? ListOf<int16_t>(bytes) : ListOf<uint16_t>(bytes);
    default:
      return type == DType::kInt8 ? ListOf<int8_t>(bytes) : ListOf<uint8_t>(bytes);
  }
}

void ForEachMessage(Message& message, absl::FunctionRef<void(Message&)> visit) {
  visit(message);
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) ForEachMessage(*reflection.MutableMessage(&message, field), visit);
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i) {
      ForEachMessage(*reflection.MutableRepeatedMessage(&message, field, i), visit);
    }
  }
}

void MarkElements(Message& message) {
  auto* tensor = google::protobuf::DynamicCastMessage<onnx::TensorProto>(&message);
  if (tensor == nullptr) return;
  const std::optional<DType> type = DTypeFromOnnx(tensor->data_type());
  if (!type || !tensor->has_raw_data()) return;
  onnx::StringStringEntryProto& entry = *tensor->add_external_data();
  entry.set_key(kElementsMark);
  entry.set_value(absl::StrCat(ElementsText(*type, tensor->raw_data()), kElementsMark));
  tensor->set_data_location(onnx::TensorProto::EXTERNAL);
  tensor->clear_raw_data();
}

void RestoreSubnormals(const Subnormals& subnormals, Message& message) {
  if (auto* tensor = google::protobuf::DynamicCastMessage<onnx::TensorProto>(&message)) {
    for (float& value : *tensor->mutable_float_data()) value = subnormals.Restored(value);
    for (double& value : *tensor->mutable_double_data()) value = subnormals.Restored(value);
  } else if (auto* given = google::protobuf::DynamicCastMessage<onnx::AttributeProto>(&message)) {
    if (given->has_f()) given->set_f(subnormals.Restored(given->f()));
    for (float& value : *given->mutable_floats()) value = subnormals.Restored(value);
  }
}

}  // namespace

absl::StatusOr<std::string> TextToProto(std::string_view text, int opset) {
  if (NestsTooDeeply(text)) return Declined("its brackets nest too deeply");
  const Subnormals subnormals(absl::StripPrefix(text, "\xef\xbb\xbf"));
  onnx::ModelProto model;
  try {
    const auto status = onnx::OnnxParser::Parse(model, subnormals.text().c_str());
    if (!status.IsOK()) return SyntaxError(status.ErrorMessage());
  } catch (const std::exception& error) {
    return SyntaxError(error.what());
  }
  if (!subnormals.empty()) {
    ForEachMessage(model, [&](Message& part) { RestoreSubnormals(subnormals, part); });
  }
  if (!model.has_ir_version()) model.set_ir_version(kDefaultIrVersion);
  if (model.opset_import().empty()) model.add_opset_import()->set_version(opset);
  return model.SerializeAsString();
}

absl::StatusOr<std::string> ProtoToText(std::string_view proto) {
  onnx::ModelProto model;
  if (!model.ParseFromString(proto)) return Declined("the model is too large or deep to print");
  ForEachMessage(model, MarkElements);
  std::ostringstream text;
  text.precision(std::numeric_limits<float>::max_digits10);
  try {
    text << model;
  } catch (const std::exception& error) {
    return Declined("ONNX cannot print the model: ", error.what());
  }
  text << '\n';
  return absl::StrReplaceAll(text.view(), {{absl::StrCat("[\"", kElementsMark, "\": \""), "{"},
                                           {absl::StrCat(kElementsMark, "\"]"), "}"}});
}

}  // namespace foldc
