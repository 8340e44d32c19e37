#include "runtime/arrays/array.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyType {
  int dtype;
  char kind;
  size_t bytes;
  const char* name;
};

constexpr NpyType kNpyTypes[] = {
    {1, 'f', 4, "float32"},    {2, 'u', 1, "uint8"},       {3, 'i', 1, "int8"},
    {4, 'u', 2, "uint16"},     {5, 'i', 2, "int16"},       {6, 'i', 4, "int32"},
    {7, 'i', 8, "int64"},      {9, 'b', 1, "bool"},        {10, 'f', 2, "float16"},
    {11, 'f', 8, "float64"},   {12, 'u', 4, "uint32"},     {13, 'u', 8, "uint64"},
    {14, 'c', 8, "complex64"}, {15, 'c', 16, "complex128"}};

NpyType NpyTypeOf(int dtype) {
  for (const NpyType& type : kNpyTypes) {
    if (type.dtype == dtype) return type;
  }
  return {dtype, '?', 0, nullptr};
}

std::string TypeCode(const NpyType& type) { return type.kind + std::to_string(type.bytes); }

constexpr const char* kDamagedHeader = "its .npy header is damaged";

std::string_view WithoutLeading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The header is a Python dictionary. Returns it from the value of `key` on.
std::string_view HeaderValue(std::string_view header, std::string_view key) {
  const size_t at = header.find(key);
  if (at == std::string_view::npos) return Fail<std::string_view>(kDamagedHeader);
  const std::string_view value = WithoutLeading(header.substr(at + key.size()), "'\": ");
  return value.empty() ? Fail<std::string_view>(kDamagedHeader) : value;
}

// `text` starts with a type's description, such as <f4'.
NpyType ParseType(std::string_view text) {
  const std::string_view code = WithoutLeading(text.substr(0, text.find_first_of("'\"")), "<>|=");
  for (const NpyType& type : kNpyTypes) {
    if (code == TypeCode(type)) return type;
  }
  return Fail<NpyType>(
      "it holds text, objects, records or another type that is not a plain number");
}

std::vector<int64_t> ParseShapeTuple(std::string_view text) {
  using Shape = std::vector<int64_t>;
  if (text[0] != '(' || text.find(')') == std::string_view::npos)
    return Fail<Shape>(kDamagedHeader);
  Shape shape;
  text = WithoutLeading(text.substr(1, text.find(')') - 1), " ");
  while (!text.empty()) {
    int64_t size = -1;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), size).ptr;
    if (size < 0 || shape.size() == 64) return Fail<Shape>(kDamagedHeader);
    shape.push_back(size);
    text = WithoutLeading(text.substr(static_cast<size_t>(end - text.data())), "L, ");
  }
  return shape;
}

uint64_t NpyPayloadBytes(const std::vector<int64_t>& shape, uint64_t width) {
  uint64_t bytes = width;
  for (const int64_t size : shape) {
    const auto factor = std::max<uint64_t>(static_cast<uint64_t>(size), 1);
    if (factor > (uint64_t{1} << 56) / bytes)
      return Fail<uint64_t>("its shape has too many elements");
    bytes *= factor;
  }
  return std::count(shape.begin(), shape.end(), 0) > 0 ? 0 : bytes;
}

std::string FromFortranOrder(std::string_view data, const std::vector<int64_t>& shape,
                             size_t width) {
  std::string result(data.size(), '\0');
  for (size_t source = 0; source < data.size() / width; ++source) {
    size_t rest = source;
    size_t target = 0;
    for (const int64_t signed_size : shape) {
      const auto size = static_cast<size_t>(signed_size);
      target = target * size + rest % size;
      rest /= size;
    }
    std::memcpy(&result[target * width], &data[source * width], width);
  }
  return result;
}

bool IsWhole(const NpyType& type) {
  return type.kind == 'i' || type.kind == 'u' || type.kind == 'b';
}

bool ConvertWhole(const char* source, const NpyType& from, char* target, const NpyType& to) {
  const bool negative = from.kind == 'i' && (source[from.bytes - 1] & 0x80) != 0;
  uint64_t bits = negative ? ~uint64_t{0} : 0;
  std::memcpy(&bits, source, from.bytes);
  std::memcpy(target, &bits, to.bytes);
  const size_t value_bits = to.kind == 'b' ? 1 : to.bytes * 8 - (to.kind == 'i' ? 1 : 0);
  if (negative) return to.kind == 'i' && ~bits >> value_bits == 0;
  return value_bits == 64 || bits >> value_bits == 0;
}

template <typename From, typename To>
bool ConvertReal(const char* source, const NpyType& /*from*/, char* target, const NpyType& /*to*/) {
  From value;
  std::memcpy(&value, source, sizeof(value));
  const auto converted = static_cast<To>(value);
  std::memcpy(target, &converted, sizeof(converted));
  return std::isinf(converted) == std::isinf(value);
}

}  // namespace

std::string TypeName(int dtype) {
  const char* name = NpyTypeOf(dtype).name;
  return name == nullptr ? "ONNX type " + std::to_string(dtype) : name;
}

size_t NpyElementBytes(int dtype) { return NpyTypeOf(dtype).bytes; }

bool IsNpy(std::string_view file) { return file.substr(0, kNpyMagic.size()) == kNpyMagic; }

Array ParseNpy(std::string_view file) {
  if (!IsNpy(file)) return Fail<Array>("it is not a .npy file");
  if (file.size() < 12) return Fail<Array>(kDamagedHeader);
  if (file[6] < 1 || file[6] > 3) return Fail<Array>("its .npy version is unknown");
  const size_t header_start = file[6] == 1 ? 10 : 12;
  uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, &file[8], header_start - 8);
  if (header_bytes > file.size() - header_start) return Fail<Array>(kDamagedHeader);
  const std::string_view header = file.substr(header_start, header_bytes);
  const std::string_view data = file.substr(header_start + header_bytes);

  const std::string_view description = HeaderValue(header, "descr");
  const NpyType type = ParseType(description);
  const std::string_view tuple = HeaderValue(header, "shape");
  if (Failed()) return {};
  Array array{type.dtype, ParseShapeTuple(tuple), {}};
  if (const uint64_t needed = NpyPayloadBytes(array.shape, type.bytes); needed != data.size()) {
    return Fail<Array>("it has " + std::to_string(data.size()) +
                       " bytes of data, but its shape needs " + std::to_string(needed));
  }
  const std::string_view order = HeaderValue(header, "fortran_order").substr(0, 1);
  if (Failed() || (order != "T" && order != "F")) return Fail<Array>(kDamagedHeader);
  array.bytes = order == "T" ? FromFortranOrder(data, array.shape, type.bytes) : std::string(data);
  if (description[0] == '>') {
    const size_t word = type.kind == 'c' ? type.bytes / 2 : type.bytes;
    for (size_t at = 0; at < data.size(); at += word) {
      std::reverse(&array.bytes[at], &array.bytes[at] + word);
    }
  }
  if (type.kind == 'b') {
    for (char& byte : array.bytes) byte = byte == 0 ? 0 : 1;
  }
  return array;
}

std::string NpyHeader(int dtype, const std::vector<int64_t>& shape) {
  const NpyType type = NpyTypeOf(dtype);
  std::string text = std::string("{'descr': '") + (type.bytes == 1 ? '|' : '<') + TypeCode(type) +
                     "', 'fortran_order': False, 'shape': (";
  for (const int64_t size : shape) text += std::to_string(size) + ", ";
  text += "), }";
  text.append(63 - (text.size() + 10) % 64, ' ').append("\n");
  return std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(text.size() & 0xff) +
         static_cast<char>(text.size() >> 8) + text;
}

void ConvertArray(Array& array, int dtype) {
  if (array.dtype == dtype) return;
  const NpyType from = NpyTypeOf(array.dtype);
  const NpyType to = NpyTypeOf(dtype);
  auto* convert = IsWhole(from) && IsWhole(to) ? ConvertWhole : nullptr;
  if (TypeCode(from) + TypeCode(to) == "f8f4") convert = ConvertReal<double, float>;
  if (TypeCode(from) + TypeCode(to) == "f4f8") convert = ConvertReal<float, double>;
  if (convert == nullptr) {
    return Fail("it holds " + TypeName(array.dtype) + ", but the model takes " + TypeName(dtype) +
                "; save it in that type");
  }
  const size_t count = array.bytes.size() / from.bytes;
  std::string converted(count * to.bytes, '\0');
  for (size_t i = 0; i < count; ++i) {
    if (convert(&array.bytes[i * from.bytes], from, &converted[i * to.bytes], to)) continue;
    return Fail("its element " + std::to_string(i) + " does not fit " + TypeName(dtype) +
                ", which the model takes");
  }
  array.dtype = dtype;
  array.bytes = std::move(converted);
}

}  // namespace foldc::runtime
