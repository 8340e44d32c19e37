#include "compiler/onnx/wire.h"

#include <bit>
#include <cstring>

#include "compiler/base/status.h"
#include "compiler/onnx/wire_types.h"

namespace foldc {

static_assert(std::endian::native == std::endian::little, "payloads are used as they are stored");

bool TakeVarint(std::string_view& rest, uint64_t& value) {
  constexpr size_t kLongest = 10;
  value = 0;
  for (size_t i = 0; i < rest.size() && i < kLongest; ++i) {
    const auto byte = static_cast<uint8_t>(rest[i]);
    value |= static_cast<uint64_t>(byte & 0x7f) << (7 * i);
    if (byte < 0x80) {
      rest.remove_prefix(i + 1);
      return true;
    }
  }
  return false;
}

bool WireReader::TakePayload() {
  uint64_t length = wire_type_ == kFixed32 ? 4 : 8;
  if (wire_type_ == kVarint) {
    payload_ = rest_;
    if (!TakeVarint(rest_, integer_)) return false;
    payload_.remove_suffix(rest_.size());
    return true;
  }
  if (wire_type_ == kDelimited) {
    if (!TakeVarint(rest_, length)) return false;
  } else if (wire_type_ != kFixed32 && wire_type_ != kFixed64) {
    return false;
  }
  if (length > rest_.size()) return false;
  payload_ = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return true;
}

bool WireReader::Next() {
  if (damaged_ || rest_.empty()) return false;
  field_ = rest_;
  uint64_t tag = 0;
  damaged_ = !TakeVarint(rest_, tag) || tag > UINT32_MAX || tag < 8;
  number_ = static_cast<int>(static_cast<uint32_t>(tag) >> 3);
  wire_type_ = static_cast<int>(tag & 7);
  damaged_ = damaged_ || !TakePayload();
  field_.remove_suffix(rest_.size());
  return !damaged_;
}

absl::Status WireReader::status() const {
  if (!damaged_) return absl::OkStatus();
  return WithRemedy(Invalid("the file is truncated or damaged, or is not ONNX"),
                    "download or export it again");
}

int64_t WireReader::Integer() {
  damaged_ |= wire_type_ != kVarint;
  return static_cast<int64_t>(integer_);
}

float WireReader::Float() {
  float value = 0;
  damaged_ |= wire_type_ != kFixed32;
  if (!damaged_) std::memcpy(&value, payload_.data(), sizeof(value));
  return value;
}

std::string_view WireReader::Text() {
  damaged_ |= wire_type_ != kDelimited;
  return payload_;
}

std::string_view TextField(std::string_view message, int number) {
  std::string_view text;
  for (WireReader reader(message); reader.Next();) {
    if (reader.number() == number) text = reader.Text();
  }
  return text;
}

}  // namespace foldc
