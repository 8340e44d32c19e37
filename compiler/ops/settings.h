// The views of operators that have just one setting.
#ifndef FOLDC_COMPILER_OPS_SETTINGS_H_
#define FOLDC_COMPILER_OPS_SETTINGS_H_

#include "compiler/base/status.h"
#include "compiler/ops/operands.h"
#include "compiler/tensor/elements.h"

namespace foldc {

inline bool ReadShiftsLeft(const Operands& operands) {
  return operands.attributes().String("direction", "") == "LEFT";
}

// Whether IsInf detects the infinity of that sign.
inline bool ReadDetectsInfinity(const Operands& operands, bool positive) {
  return operands.attributes().Int(positive ? "detect_positive" : "detect_negative", 1) != 0;
}

// Whether Trilu keeps the upper triangle.
inline bool ReadKeepsUpper(const Operands& operands) {
  return operands.attributes().Int("upper", 1) != 0;
}

// Whether Unique sorts, or keeps the order of first appearance.
inline bool ReadSorts(const Operands& operands) {
  return operands.attributes().Int("sorted", 1) != 0;
}

// ReverseSequence's. The batch axis is the other of the first two.
inline int ReadTimeAxis(const Operands& operands) {
  return operands.attributes().Int("time_axis", 0) == 0 ? 0 : 1;
}

// The scalar that ConstantOfShape repeats.
inline absl::StatusOr<Tensor> ReadFillValue(const Operands& operands) {
  const auto* value = operands.attributes().Find<Tensor>("value");
  if (value != nullptr && value->count() != 1) return Invalid("its value is not one element");
  return value == nullptr ? MakeScalar(DType::kFloat32, 0) : value->Reshaped({});
}

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_SETTINGS_H_
