#include "compiler/ops/random.h"

#include <bit>
#include <cmath>

#include "compiler/base/status.h"
#include "compiler/ops/quantization.h"

namespace foldc {

float SeedOf(const Node& node) {
  if (const auto* real = node.attributes().Find<float>("seed")) return *real;
  if (const auto* whole = node.attributes().Find<int64_t>("seed"))
    return static_cast<float>(*whole);
  uint64_t key = 0;
  for (const char letter : node.output() == nullptr ? "" : node.output()->name())
    key = Subkey<uint64_t>(key, static_cast<uint8_t>(letter));
  return static_cast<float>(key >> 2);
}

absl::StatusOr<UniformView> ReadUniform(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const DType type, ReadTypeAttribute(operands, "dtype", operands.dtype(0)));
  if (!IsFloat(type)) return Invalid("it cannot draw numbers of type ", type);
  const int bits = type == DType::kFloat64 ? 53 : 24;
  const double low = operands.attributes().Float("low", 0);
  return UniformView{
      .dtype = type,
      .stream = (uint64_t{1} << 63) | std::bit_cast<uint32_t>(SeedOf(operands.node())),
      .bits = bits,
      .low = low,
      .step = std::ldexp(operands.attributes().Float("high", 1) - low, -bits)};
}

}  // namespace foldc
