#ifndef FOLDC_COMPILER_TENSOR_DTYPE_H_
#define FOLDC_COMPILER_TENSOR_DTYPE_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace foldc {

// Element types, numbered as in ONNX's TensorProto.DataType.
enum class DType : uint8_t {
  kUndefined = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBFloat16 = 16,
  kFloat8E4M3FN = 17,
  kFloat8E4M3FNUZ = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2FNUZ = 20,
  kUint4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUint2 = 25,
  kInt2 = 26,
};

// Nothing for a number that names no type.
std::optional<DType> DTypeFromOnnx(int64_t number);

// As ONNX's text syntax spells it: "float", "int64".
std::string_view DTypeName(DType type);

// 0 for strings and the undefined type.
int BitsOf(DType type);

// 0 also for the types that pack several elements into a byte.
inline int BytesOf(DType type) { return BitsOf(type) / 8; }

bool IsFloat(DType type);
bool IsSignedInteger(DType type);
bool IsUnsignedInteger(DType type);  // Bool is not.
inline bool IsInteger(DType type) { return IsSignedInteger(type) || IsUnsignedInteger(type); }
inline bool IsByte(DType type) { return type == DType::kInt8 || type == DType::kUint8; }

template <typename T>
inline constexpr DType kDTypeOf = DType::kUndefined;
template <>
inline constexpr DType kDTypeOf<float> = DType::kFloat32;
template <>
inline constexpr DType kDTypeOf<double> = DType::kFloat64;
template <>
inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <>
inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <>
inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <>
inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <>
inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <>
inline constexpr DType kDTypeOf<uint8_t> = DType::kUint8;
template <>
inline constexpr DType kDTypeOf<uint16_t> = DType::kUint16;
template <>
inline constexpr DType kDTypeOf<uint32_t> = DType::kUint32;
template <>
inline constexpr DType kDTypeOf<uint64_t> = DType::kUint64;

template <typename Sink>
void AbslStringify(Sink& sink, DType type) {
  sink.Append(DTypeName(type));
}

}  // namespace foldc

#endif  // FOLDC_COMPILER_TENSOR_DTYPE_H_
