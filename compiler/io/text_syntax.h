// Between ONNX's text syntax and serialised ModelProtos, by ONNX's own parser and printer.
#ifndef FOLDC_COMPILER_IO_TEXT_SYNTAX_H_
#define FOLDC_COMPILER_IO_TEXT_SYNTAX_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace foldc {

// `opset` is for text without a header.
absl::StatusOr<std::string> TextToProto(std::string_view text, int opset);
absl::StatusOr<std::string> ProtoToText(std::string_view proto);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_TEXT_SYNTAX_H_
