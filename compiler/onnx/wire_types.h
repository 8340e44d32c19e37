// The low three bits of a field's tag in Protocol Buffers' wire format.
#ifndef FOLDC_COMPILER_ONNX_WIRE_TYPES_H_
#define FOLDC_COMPILER_ONNX_WIRE_TYPES_H_

namespace foldc {

inline constexpr int kVarint = 0;
inline constexpr int kFixed64 = 1;
inline constexpr int kDelimited = 2;
inline constexpr int kFixed32 = 5;

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_WIRE_TYPES_H_
