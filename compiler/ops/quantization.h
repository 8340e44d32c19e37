// Operators that change the element type.
#ifndef FOLDC_COMPILER_OPS_QUANTIZATION_H_
#define FOLDC_COMPILER_OPS_QUANTIZATION_H_

#include <cstdint>
#include <string_view>

#include "compiler/ops/operands.h"
#include "compiler/tensor/elements.h"

namespace foldc {

// An attribute that holds a TensorProto.DataType; 0 counts as absent. Invalid if neither it nor
// `fallback` is a type.
absl::StatusOr<DType> ReadTypeAttribute(const Operands& operands, std::string_view name,
                                        DType fallback);

// Of Cast, CastLike and QuantizeLinear.
CastOptions ReadCastOptions(const Operands& operands);

// QuantizeLinear and DequantizeLinear: inputs x, scale and an optional zero point.
struct QuantizationView {
  enum class Granularity : uint8_t { kTensor, kAxis, kBlock };

  Granularity granularity = Granularity::kTensor;
  int axis = 0;
  int64_t block_size = 1;  // Position i of `axis` uses parameter i / block_size.
  Dims parameter_shape;    // The scale's, as long as x's: 1 where it is shared.
  DType output = DType::kUndefined;
};
absl::StatusOr<QuantizationView> ReadQuantization(const Operands& operands);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_QUANTIZATION_H_
