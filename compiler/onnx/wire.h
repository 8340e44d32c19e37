// Protocol Buffers' wire format. Generated messages would copy every weight, at any depth; these
// leave payloads in place, and keep the fields that foldc does not know as they are.
#ifndef FOLDC_COMPILER_ONNX_WIRE_H_
#define FOLDC_COMPILER_ONNX_WIRE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "compiler/base/bytes.h"

namespace foldc {

// Takes a varint off the front of `rest`. Returns whether there was one.
bool TakeVarint(std::string_view& rest, uint64_t& value);

// Walks a message's fields. Damage, or asking for a field as what it is not, ends the walk.
class WireReader {
 public:
  explicit WireReader(std::string_view message) : rest_(message) {}

  bool Next();
  // Check this when Next has returned false.
  absl::Status status() const;

  int number() const { return number_; }
  // The whole field, tag included.
  std::string_view field() const { return field_; }
  int64_t Integer();
  float Float();
  std::string_view Text();
  // The varints or fixed-width values of a repeated field, whether it is packed or not.
  std::string_view Elements() const { return payload_; }

  template <typename List>
  void AppendIntegers(List& list) {
    std::string_view rest = payload_;
    for (uint64_t value = 0; TakeVarint(rest, value);) list.push_back(static_cast<int64_t>(value));
    damaged_ |= !rest.empty();
  }

 private:
  bool TakePayload();

  std::string_view rest_;
  std::string_view field_;
  std::string_view payload_;
  uint64_t integer_ = 0;
  int number_ = 0;
  int wire_type_ = 0;
  bool damaged_ = false;
};

// The last field `number` of a message, as text; empty if there is none.
std::string_view TextField(std::string_view message, int number);

// Builds a message whose large payloads are referred to, not copied.
class WireWriter {
 public:
  struct Splice {
    size_t position;  // In head().
    Bytes payload;
  };

  void Integer(int number, int64_t value);
  void Float(int number, float value);
  void Text(int number, std::string_view text);
  void Payload(int number, const Bytes& payload);
  void Message(int number, const WireWriter& message);
  void Fields(std::string_view fields) { head_ += fields; }

  // Between these two, fields go into a nested message. For small ones: it may have to move.
  size_t Open(int number);
  void Close(size_t opened);

  size_t size() const { return head_.size() + spliced_bytes_; }
  const std::string& head() const { return head_; }
  const std::vector<Splice>& splices() const { return splices_; }
  std::string Flatten() const;

 private:
  void Header(int number, int wire_type, uint64_t value);

  std::string head_;
  std::vector<Splice> splices_;
  size_t spliced_bytes_ = 0;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_WIRE_H_
