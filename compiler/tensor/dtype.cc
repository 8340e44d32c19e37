#include "compiler/tensor/dtype.h"

#include <array>
#include <utility>

namespace foldc {
namespace {

enum class Family : uint8_t { kOther, kFloat, kSigned, kUnsigned };
using enum Family;

struct Traits {
  std::string_view name;
  int bits;
  Family family;
};

// In the order of DType's numbers.
constexpr auto kTraits = std::to_array<Traits>({
    {"undefined", 0, kOther},      {"float", 32, kFloat},     {"uint8", 8, kUnsigned},
    {"int8", 8, kSigned},          {"uint16", 16, kUnsigned}, {"int16", 16, kSigned},
    {"int32", 32, kSigned},        {"int64", 64, kSigned},    {"string", 0, kOther},
    {"bool", 8, kOther},           {"float16", 16, kFloat},   {"double", 64, kFloat},
    {"uint32", 32, kUnsigned},     {"uint64", 64, kUnsigned}, {"complex64", 64, kOther},
    {"complex128", 128, kOther},   {"bfloat16", 16, kFloat},  {"float8e4m3fn", 8, kFloat},
    {"float8e4m3fnuz", 8, kFloat}, {"float8e5m2", 8, kFloat}, {"float8e5m2fnuz", 8, kFloat},
    {"uint4", 4, kUnsigned},       {"int4", 4, kSigned},      {"float4e2m1", 4, kFloat},
    {"float8e8m0", 8, kFloat},     {"uint2", 2, kUnsigned},   {"int2", 2, kSigned},
});

const Traits& TraitsOf(DType type) { return kTraits[static_cast<size_t>(type)]; }

}  // namespace

std::optional<DType> DTypeFromOnnx(int64_t number) {
  if (number <= 0 || std::cmp_greater_equal(number, kTraits.size())) return std::nullopt;
  return static_cast<DType>(number);
}

std::string_view DTypeName(DType type) { return TraitsOf(type).name; }
int BitsOf(DType type) { return TraitsOf(type).bits; }
bool IsFloat(DType type) { return TraitsOf(type).family == kFloat; }
bool IsSignedInteger(DType type) { return TraitsOf(type).family == kSigned; }
bool IsUnsignedInteger(DType type) { return TraitsOf(type).family == kUnsigned; }

}  // namespace foldc
