#include "compiler/onnx/wire.h"

#include <bit>
#include <cstring>

#include "compiler/base/status.h"

namespace foldc {
namespace {

static_assert(std::endian::native == std::endian::little, "payloads are used as they are stored");

constexpr int kVarint = 0;
constexpr int kFixed64 = 1;
constexpr int kDelimited = 2;
constexpr int kFixed32 = 5;
constexpr size_t kSmallestSplice = 1024;

void AppendVarint(std::string& text, uint64_t value) {
  for (; value >= 0x80; value >>= 7) text.push_back(static_cast<char>(value | 0x80));
  text.push_back(static_cast<char>(value));
}

uint64_t Tag(int number, int wire_type) { return (static_cast<uint64_t>(number) << 3) | wire_type; }

}  // namespace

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

void WireWriter::Header(int number, int wire_type, uint64_t value) {
  AppendVarint(head_, Tag(number, wire_type));
  AppendVarint(head_, value);
}

void WireWriter::Integer(int number, int64_t value) {
  Header(number, kVarint, static_cast<uint64_t>(value));
}

void WireWriter::Float(int number, float value) {
  AppendVarint(head_, Tag(number, kFixed32));
  head_.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void WireWriter::Text(int number, std::string_view text) {
  Header(number, kDelimited, text.size());
  head_ += text;
}

void WireWriter::Payload(int number, const Bytes& payload) {
  Header(number, kDelimited, payload.size());
  if (payload.size() < kSmallestSplice) {
    head_ += payload.view();
  } else {
    splices_.push_back({.position = head_.size(), .payload = payload});
    spliced_bytes_ += payload.size();
  }
}

void WireWriter::Message(int number, const WireWriter& message) {
  Header(number, kDelimited, message.size());
  for (const Splice& splice : message.splices_) {
    splices_.push_back({.position = head_.size() + splice.position, .payload = splice.payload});
  }
  head_ += message.head_;
  spliced_bytes_ += message.spliced_bytes_;
}

size_t WireWriter::Open(int number) {
  Header(number, kDelimited, 0);
  return head_.size();
}

void WireWriter::Close(size_t opened) {
  size_t length = head_.size() - opened;
  auto inner = splices_.end();
  while (inner != splices_.begin() && std::prev(inner)->position >= opened) {
    length += (--inner)->payload.size();
  }
  std::string prefix;
  AppendVarint(prefix, length);
  head_.replace(opened - 1, 1, prefix);
  for (; inner != splices_.end(); ++inner) inner->position += prefix.size() - 1;
}

std::string WireWriter::Flatten() const {
  std::string text;
  text.reserve(size());
  size_t done = 0;
  for (const Splice& splice : splices_) {
    text.append(head_, done, splice.position - done).append(splice.payload.view());
    done = splice.position;
  }
  return text.append(head_, done);
}

}  // namespace foldc
