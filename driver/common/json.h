// foldc's own messages as JSON.
#ifndef FOLDC_DRIVER_COMMON_JSON_H_
#define FOLDC_DRIVER_COMMON_JSON_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace foldc {

// Indented, with every field, named as in the .proto file.
absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message);
// The same without white space.
absl::StatusOr<std::string> ToCompactJson(const google::protobuf::Message& message);

// Skips the fields that it does not know.
absl::Status FromJson(std::string_view json, google::protobuf::Message& message);

// For a string field, which must be UTF-8: other bytes become escapes such as \xff.
std::string AsUtf8(std::string_view text);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_JSON_H_
