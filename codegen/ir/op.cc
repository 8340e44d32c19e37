#include "codegen/ir/op.h"

#include <algorithm>
#include <array>

namespace foldc {
namespace {

constexpr int kLibraryCall = 30;

// Signed overflow is undefined in OpenCL C, and so is the product of two ushorts, which are
// promoted to int. The least integer divided by -1 traps on some processors.
constexpr auto kOps = std::to_array<OpInfo>({
    {Op::kNone, "none", ""},
    {Op::kAdd, "add", "$0 + $1", 1, "($U)$0 + ($U)$1"},
    {Op::kSubtract, "subtract", "$0 - $1", 1, "($U)$0 - ($U)$1"},
    {Op::kMultiply, "multiply", "$0 * $1", 1, "($U)$0 * ($U)$1"},
    {Op::kMultiplyAdd, "multiply_add", "$0 * $1 + $2", 1, "($U)$0 * ($U)$1 + ($U)$2"},
    {Op::kDivide, "divide", "$0 / $1", 1, "$1 == 0 ? 0 : IS_MINUS_ONE($1) ? -($U)$0 : $0 / $1"},
    {Op::kDivideExactly, "divide_exactly", "divide_exactly($0, $1)", 4},
    {Op::kRemainder, "remainder", "fmod($0, $1)", kLibraryCall,
     "$1 == 0 || IS_MINUS_ONE($1) ? 0 : $0 % $1"},
    {Op::kNegate, "negate", "-$0", 1, "-($U)$0"},
    {Op::kAbs, "abs", "fabs($0)", 1, "$0 < 0 ? -($U)$0 : ($U)$0"},
    {Op::kPower, "power", "pow($0, $1)", kLibraryCall, "integer_power($0, $1)"},
    {Op::kMax, "max", "MAX_OF($0, $1)", 1, "max($0, $1)"},
    {Op::kMin, "min", "MIN_OF($0, $1)", 1, "min($0, $1)"},
    {Op::kMaxNumber, "max_number", "fmax($0, $1)", 1, "max($0, $1)"},
    {Op::kMinNumber, "min_number", "fmin($0, $1)", 1, "min($0, $1)"},
    {Op::kBitAnd, "bit_and", "$0 & $1"},
    {Op::kBitOr, "bit_or", "$0 | $1"},
    {Op::kBitXor, "bit_xor", "$0 ^ $1"},
    {Op::kBitNot, "bit_not", "~$0"},
    {Op::kShiftLeft, "shift_left", "($U)$1 < 8 * sizeof($T) ? ($U)$0 << $1 : 0"},
    {Op::kShiftRight, "shift_right", "($U)$1 < 8 * sizeof($T) ? $0 >> $1 : 0"},
    {Op::kCeil, "ceil", "ceil($0)"},
    {Op::kFloor, "floor", "floor($0)"},
    {Op::kRound, "round", "rint($0)"},
    {Op::kRoundAway, "round_away", "round($0)"},
    {Op::kSqrt, "sqrt", "sqrt($0)"},
    {Op::kExp, "exp", "exp($0)", kLibraryCall},
    {Op::kExpm1, "expm1", "expm1($0)", kLibraryCall},
    {Op::kLog, "log", "log($0)", kLibraryCall},
    {Op::kLog1p, "log1p", "log1p($0)", kLibraryCall},
    {Op::kErf, "erf", "ERF($0)", kLibraryCall},
    {Op::kNormalCdf, "normal_cdf", "normal_cdf($0)", kLibraryCall},
    {Op::kGated, "gated", "gated($0, $1)", kLibraryCall + 2},
    {Op::kSin, "sin", "sin($0)", kLibraryCall},
    {Op::kCos, "cos", "cos($0)", kLibraryCall},
    {Op::kTan, "tan", "tan($0)", kLibraryCall},
    {Op::kAsin, "asin", "asin($0)", kLibraryCall},
    {Op::kAcos, "acos", "acos($0)", kLibraryCall},
    {Op::kAtan, "atan", "atan($0)", kLibraryCall},
    {Op::kSinh, "sinh", "sinh($0)", kLibraryCall},
    {Op::kCosh, "cosh", "cosh($0)", kLibraryCall},
    {Op::kTanh, "tanh", "tanh($0)", kLibraryCall},
    {Op::kAsinh, "asinh", "asinh($0)", kLibraryCall},
    {Op::kAcosh, "acosh", "acosh($0)", kLibraryCall},
    {Op::kAtanh, "atanh", "atanh($0)", kLibraryCall},
    {Op::kEqual, "equal", "$0 == $1"},
    {Op::kNotEqual, "not_equal", "$0 != $1"},
    {Op::kLess, "less", "$0 < $1"},
    {Op::kLessOrEqual, "less_or_equal", "$0 <= $1"},
    {Op::kIsInfinite, "is_infinite", "isinf($0)"},
    {Op::kAnd, "and", "$0 && $1"},
    {Op::kOr, "or", "$0 || $1"},
    {Op::kNot, "not", "!$0"},
    {Op::kConvert, "convert", "($T)$0"},
    {Op::kTruncate, "truncate", "TRUNCATE($T, $0)"},
    {Op::kRoundToHalf, "round_to_half", "round_to_half((float)$0)"},
    {Op::kRoundToBfloat, "round_to_bfloat", "from_bfloat(to_bfloat((float)$0))"},
    {Op::kBitCast, "bit_cast", "as_$T($0)", 0},
    {Op::kClampIndex, "clamp", "clamp($0, $1, $2)"},
    {Op::kToIndex, "to_index", "(int)clamp((long)$0, (long)$1, (long)$2)"},
});
static_assert(std::ranges::is_sorted(kOps, {}, &OpInfo::op) &&
              kOps.back().op == Op(kOps.size() - 1));

}  // namespace

const OpInfo& InfoOf(Op op) { return kOps[static_cast<size_t>(op)]; }

}  // namespace foldc
