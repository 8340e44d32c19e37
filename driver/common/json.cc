#include "driver/common/json.h"

#include <utf8_validity.h>

#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "compiler/base/status.h"
#include "google/protobuf/json/json.h"

namespace foldc {
namespace {

absl::StatusOr<std::string> Print(const google::protobuf::Message& message, bool indent) {
  google::protobuf::json::PrintOptions options;
  options.add_whitespace = indent;
  options.unquote_int64_if_possible = true;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = true;
  std::string json;
  FOLDC_RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(message, &json, options));
  return json;
}

}  // namespace

absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message) {
  return Print(message, true);
}

absl::StatusOr<std::string> ToCompactJson(const google::protobuf::Message& message) {
  return Print(message, false);
}

absl::Status FromJson(std::string_view json, google::protobuf::Message& message) {
  absl::ConsumePrefix(&json, "\xef\xbb\xbf");  // Some editors add a byte order mark.
  google::protobuf::json::ParseOptions options;
  options.ignore_unknown_fields = true;
  return google::protobuf::json::JsonStringToMessage(json, &message, options);
}

std::string AsUtf8(std::string_view text) {
  return utf8_range::IsStructurallyValid(text) ? std::string(text) : absl::CHexEscape(text);
}

}  // namespace foldc
