#include "runtime/arrays/tensor_proto.h"

#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

enum Field : uint8_t {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kInt64Data = 7,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
};
enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };

constexpr int kBFloat16 = 16;

std::string_view Take(std::string_view& rest, uint64_t bytes) {
  if (bytes > rest.size()) return Fail<std::string_view>("it is not a whole TensorProto");
  const std::string_view taken = rest.substr(0, static_cast<size_t>(bytes));
  rest.remove_prefix(taken.size());
  return taken;
}

uint64_t TakeVarint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::string_view taken = Take(rest, 1);
    if (Failed()) return 0;
    const auto byte = static_cast<unsigned char>(taken[0]);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return Fail<uint64_t>("it is not a TensorProto");
}

// A single value and a packed list of them then look alike.
std::string_view TakeValues(std::string_view& rest, uint64_t wire_type) {
  if (wire_type == kSized) return Take(rest, TakeVarint(rest));
  if (wire_type == kFixed32 || wire_type == kFixed64)
    return Take(rest, wire_type == kFixed32 ? 4 : 8);
  if (wire_type != kVarint) return Fail<std::string_view>("it is not a TensorProto");
  std::string_view after = rest;
  TakeVarint(after);
  return Take(rest, rest.size() - after.size());
}

void AppendField(std::string& message, Field field, WireType wire_type, uint64_t value) {
  message += static_cast<char>(field << 3 | wire_type);
  for (; value >= 0x80; value >>= 7) message += static_cast<char>(value | 0x80);
  message += static_cast<char>(value);
}

}  // namespace

Array ParseTensorProto(std::string_view message) {
  Array array;
  std::string varints;
  while (!message.empty() && !Failed()) {
    const uint64_t tag = TakeVarint(message);
    std::string_view values = TakeValues(message, tag & 7);
    const uint64_t field = tag >> 3;
    if (field == kDataType) array.dtype = static_cast<int>(TakeVarint(values));
    while (field == kDims && !values.empty() && !Failed())
      array.shape.push_back(static_cast<int64_t>(TakeVarint(values)));
    if (field == kRawData || field == kFloatData || field == kDoubleData) array.bytes += values;
    if (field == kInt32Data || field == kInt64Data || field == kUint64Data) varints += values;
  }
  if (array.dtype == 0) return Fail<Array>("it is not a TensorProto");
  size_t width = NpyElementBytes(array.dtype);
  if (width == 0 || width > sizeof(uint64_t)) width = array.dtype == kBFloat16 ? 2 : 1;
  for (std::string_view rest = varints; !rest.empty() && !Failed();) {
    const uint64_t value = TakeVarint(rest);
    array.bytes.append(reinterpret_cast<const char*>(&value), width);
  }
  return array;
}

std::string TensorProtoHeader(const Array& array) {
  std::string message;
  for (const int64_t size : array.shape)
    AppendField(message, kDims, kVarint, static_cast<uint64_t>(size));
  AppendField(message, kDataType, kVarint, static_cast<uint64_t>(array.dtype));
  AppendField(message, kRawData, kSized, array.bytes.size());
  return message;
}

}  // namespace foldc::runtime
