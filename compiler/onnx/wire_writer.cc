// It needs no library, so ONNX Runtime's provider holds it too.
#include "compiler/onnx/wire.h"
#include "compiler/onnx/wire_types.h"

namespace foldc {
namespace {

constexpr size_t kSmallestSplice = 1024;

void AppendVarint(std::string& text, uint64_t value) {
  for (; value >= 0x80; value >>= 7) text.push_back(static_cast<char>(value | 0x80));
  text.push_back(static_cast<char>(value));
}

uint64_t Tag(int number, int wire_type) { return (static_cast<uint64_t>(number) << 3) | wire_type; }

}  // namespace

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
