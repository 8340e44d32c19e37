#include "compiler/io/text_syntax.h"

#include <exception>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "compiler/limits.h"
#include "compiler/status.h"
#include "onnx/defs/parser.h"
#include "onnx/defs/printer.h"

namespace foldc {
namespace {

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

}  // namespace

absl::StatusOr<std::string> TextToProto(std::string_view text, int opset) {
  if (NestsTooDeeply(text)) return Declined("its brackets nest too deeply");
  const std::string terminated(absl::StripPrefix(text, "\xef\xbb\xbf"));
  onnx::ModelProto model;
  try {
    const auto status = onnx::OnnxParser::Parse(model, terminated.c_str());
    if (!status.IsOK()) return SyntaxError(status.ErrorMessage());
  } catch (const std::exception& error) {
    return SyntaxError(error.what());
  }
  if (!model.has_ir_version()) model.set_ir_version(kDefaultIrVersion);
  if (model.opset_import().empty()) model.add_opset_import()->set_version(opset);
  return model.SerializeAsString();
}

absl::StatusOr<std::string> ProtoToText(std::string_view proto) {
  onnx::ModelProto model;
  if (!model.ParseFromString(proto)) return Declined("the model is too large or deep to print");
  std::ostringstream text;
  text.precision(std::numeric_limits<float>::max_digits10);
  try {
    text << model;
  } catch (const std::exception& error) {
    return Declined("ONNX cannot print the model: ", error.what());
  }
  return text.str();
}

}  // namespace foldc
