// The operations on values: how OpenCL C spells each, and what it costs.
#ifndef FOLDC_CODEGEN_IR_OP_H_
#define FOLDC_CODEGEN_IR_OP_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "compiler/tensor/dtype.h"

namespace foldc {

enum class Op : uint8_t {
  kNone,
  // Their operands and result have one type. Integers wrap, and dividing one by zero gives zero.
  kAdd,
  kSubtract,
  kMultiply,
  kMultiplyAdd,
  kDivide,
  kDivideExactly,
  kRemainder,
  kNegate,
  kAbs,
  kPower,
  kMax,
  kMin,  // Pass NaN on.
  kMaxNumber,
  kMinNumber,  // Pass over it.
  kBitAnd,
  kBitOr,
  kBitXor,
  kBitNot,
  kShiftLeft,
  kShiftRight,
  kCeil,
  kFloor,
  kRound,
  kRoundAway,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kErf,
  kNormalCdf,
  kGated,  // These two take only floats.
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  // Give a bool.
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kIsInfinite,
  kAnd,
  kOr,
  kNot,  // Of bools and conditions.
  // Change the type.
  kConvert,   // As C does, for a value that the new type can hold or an integer.
  kTruncate,  // A float to an int or long; the least one if it does not fit, as on the CPU.
  kRoundToHalf,
  kRoundToBfloat,
  kBitCast,
  // Give an index: an index or an integer, within two indexes.
  kClampIndex,
  kToIndex,
};

struct OpInfo {
  Op op;
  std::string_view name;
  // $0, $1, ... are the operands, $T is the result's type, and $U an unsigned one that C does not
  // promote.
  std::string_view spelling;
  int instructions = 1;               // Roughly, on a GPU.
  std::string_view integer_spelling;  // Empty if the same.
};
const OpInfo& InfoOf(Op op);

constexpr bool KeepsType(Op op) { return op < Op::kEqual; }
constexpr bool Compares(Op op) { return op >= Op::kEqual && op < Op::kAnd; }

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_OP_H_
