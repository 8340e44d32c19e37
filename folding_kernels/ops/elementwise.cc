// Elementwise operators of several tensors, which broadcast.
#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/ops/math.h"
#include "compiler/ops/settings.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/arithmetic.h"
#include "folding_kernels/support/blocks.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

template <typename T>
using Blocks = std::span<const std::span<T>>;

// One operator for each of the wide types.
struct Operation {
  void (*real)(Blocks<double>);
  void (*whole)(Blocks<int64_t>);
  void (*unsigned_whole)(Blocks<uint64_t>);
};

template <typename T, auto kFunction>
void FoldLeft(Blocks<T> blocks) {
  const std::span<T> result = blocks[0];
  for (const std::span<T> operand : blocks.subspan(1)) {
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = static_cast<T>(kFunction(result[i], operand[i]));
  }
}

template <auto kFunction>
constexpr Operation kOperation = {FoldLeft<double, kFunction>, FoldLeft<int64_t, kFunction>,
                                  FoldLeft<uint64_t, kFunction>};

absl::Status ApplyTo(Call& call, absl::Span<const Tensor> inputs, const Operation& operation,
                     DType result) {
  const DType type = inputs[0].dtype();
  for (const Tensor& input : inputs) {
    if (input.dtype() != type) return Invalid("its inputs mix ", type, " and ", input.dtype());
  }
  if (IsFloat(type)) return call.ReturnOr(MapBlocks<double>(call, inputs, result, operation.real));
  if (type == DType::kUint64)
    return call.ReturnOr(MapBlocks<uint64_t>(call, inputs, result, operation.unsigned_whole));
  return call.ReturnOr(MapBlocks<int64_t>(call, inputs, result, operation.whole));
}

absl::Status Apply(Call& call, const Operation& operation, DType result) {
  if (call.attributes().Has("axis")) return Declined("it broadcasts as before opset 7");
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Tensor> inputs,
                         call.Tensors(0, call.node().num_inputs()));
  return ApplyTo(call, inputs, operation, result);
}

template <auto kFunction>
absl::Status Arithmetic(Call& call) {
  return Apply(call, kOperation<kFunction>, call.dtype(0));
}

template <auto kFunction>
absl::Status Comparison(Call& call) {
  return Apply(call, kOperation<kFunction>, DType::kBool);
}

template <auto kFunction>
absl::Status Bitwise(Call& call) {
  if (IsFloat(call.dtype(0))) return Invalid("it does not take ", call.dtype(0));
  return Apply(call, {nullptr, FoldLeft<int64_t, kFunction>, FoldLeft<uint64_t, kFunction>},
               call.dtype(0));
}

absl::Status CheckDivisor(const Tensor& divisor) {
  if (IsFloat(divisor.dtype()) || std::ranges::count(ToDoubles(divisor), 0.0) == 0)
    return absl::OkStatus();
  return Declined("it divides an integer by zero");
}

// Dividing the lowest integer by -1 would trap.
constexpr auto kDivide = []<typename T>(T a, T b) {
  if constexpr (std::is_same_v<T, int64_t>) {
    if (b == -1) return kMultiply(a, b);
  }
  return a / b;
};

// With the sign of the dividend.
constexpr auto kRemainder = []<typename T>(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return kSubtract(a, kMultiply(kDivide(a, b), b));
  } else {
    return std::fmod(a, b);
  }
};

// With the sign of the divisor.
constexpr auto kModulo = []<typename T>(T a, T b) {
  const T remainder = kRemainder(a, b);
  return remainder != 0 && (remainder > 0) != (b > 0) ? remainder + b : remainder;
};

absl::Status Div(Call& call) {
  FOLDC_RETURN_IF_ERROR(CheckDivisor(call.input(1)));
  return Arithmetic<kDivide>(call);
}

absl::Status Mod(Call& call) {
  FOLDC_RETURN_IF_ERROR(CheckDivisor(call.input(1)));
  return ReadTruncatesRemainder(call) ? Arithmetic<kRemainder>(call) : Arithmetic<kModulo>(call);
}

int64_t IntegerPower(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0;
       bits >>= 1, base = kMultiply(base, base)) {
    if ((bits & 1) != 0) result = kMultiply(result, base);
  }
  return result;
}

absl::Status Pow(Call& call) {
  const std::array inputs = {call.input(0), call.input(1)};
  if (!IsFloat(call.dtype(0)) && !IsFloat(call.dtype(1))) {
    return call.ReturnOr(
        MapBlocks<int64_t>(call, inputs, call.dtype(0), FoldLeft<int64_t, IntegerPower>));
  }
  constexpr auto kPower = [](double x, double y) { return y == 2 ? x * x : std::pow(x, y); };
  return call.ReturnOr(MapBlocks<double>(call, inputs, call.dtype(0), FoldLeft<double, kPower>));
}

absl::Status Mean(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Tensor> inputs,
                         call.Tensors(0, call.node().num_inputs()));
  return call.ReturnOr(MapBlocks<double>(call, inputs, call.dtype(0), [](Blocks<double> blocks) {
    FoldLeft<double, kAdd>(blocks);
    for (double& sum : blocks[0]) sum /= static_cast<double>(blocks.size());
  }));
}

uint64_t ShiftLeft(uint64_t x, uint64_t by) { return by < 64 ? x << by : 0; }
uint64_t ShiftRight(uint64_t x, uint64_t by) { return by < 64 ? x >> by : 0; }

absl::Status BitShift(Call& call) {
  return ReadShiftsLeft(call) ? Bitwise<ShiftLeft>(call) : Bitwise<ShiftRight>(call);
}

constexpr auto kLeak = [](auto x, auto slope) { return x > 0 ? x : kMultiply(x, slope); };

// A bound that is left out is the type's lowest or highest value.
Tensor ClipBound(const Call& call, int index, double stated) {
  const DType type = call.dtype(0);
  if (call.has(index)) return call.input(index).Reshaped({});
  if (IsFloat(type)) return MakeScalar(type, stated);
  if (index == 2 && type == DType::kInt64 && std::isinf(stated))
    return Tensor::Scalar<int64_t>(INT64_MAX);
  if (index == 2 && type == DType::kUint64 && std::isinf(stated))
    return Tensor::Scalar<uint64_t>(UINT64_MAX);
  return MakeScalar(type, std::clamp(stated, LowestOf(type), HighestOf(type)));
}

template <typename T>
void ClipBlocks(Blocks<T> blocks) {
  const T low = blocks[1][0];
  const T high = blocks[2][0];
  for (T& x : blocks[0]) x = std::min(std::max(x, low), high);
}

absl::Status Clip(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const ClipView view, ReadClip(call));
  return ApplyTo(call, {call.input(0), ClipBound(call, 1, view.low), ClipBound(call, 2, view.high)},
                 {ClipBlocks<double>, ClipBlocks<int64_t>, ClipBlocks<uint64_t>}, call.dtype(0));
}

absl::Status Equal(Call& call) {
  if (IsNumeric(call.dtype(0))) return Comparison<std::equal_to{}>(call);
  if (call.dtype(0) != DType::kString || call.dtype(1) != DType::kString) {
    return Invalid("it cannot compare ", call.dtype(0), " with ", call.dtype(1));
  }
  FOLDC_ASSIGN_OR_RETURN(const Shape shape,
                         Broadcast(call.input(0).shape(), call.input(1).shape()));
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(DType::kBool, shape));
  FOLDC_ASSIGN_OR_RETURN(const Tensor a, BroadcastTo(call, call.input(0), shape));
  FOLDC_ASSIGN_OR_RETURN(const Tensor b, BroadcastTo(call, call.input(1), shape));
  std::ranges::transform(a.strings(), b.strings(), output.mutable_values<bool>().begin(),
                         std::equal_to{});
  return call.Return(output);
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"Add", 2, Arithmetic<kAdd>, Role::kAdds},
    {"And", 2, Bitwise<std::bit_and{}>},
    {"BitShift", 2, BitShift},
    {"BitwiseAnd", 2, Bitwise<std::bit_and{}>},
    {"BitwiseOr", 2, Bitwise<std::bit_or{}>},
    {"BitwiseXor", 2, Bitwise<std::bit_xor{}>},
    {"Clip", 1, Clip, Role::kRectifies},
    {"Div", 2, Div, Role::kDivides},
    {"Equal", 2, Equal, kAnyTensors},
    {"Greater", 2, Comparison<std::greater{}>},
    {"GreaterOrEqual", 2, Comparison<std::greater_equal{}>},
    {"Less", 2, Comparison<std::less{}>},
    {"LessOrEqual", 2, Comparison<std::less_equal{}>},
    {"Max", 1, Arithmetic<kMax>, Role::kSelects},
    {"Mean", 1, Mean, Role::kAdds},
    {"Min", 1, Arithmetic<kMin>, Role::kSelects},
    {"Mod", 2, Mod},
    {"Mul", 2, Arithmetic<kMultiply>, Role::kMultiplies},
    {"Or", 2, Bitwise<std::bit_or{}>},
    {"PRelu", 2, Arithmetic<kLeak>, Role::kActivates},
    {"Pow", 2, Pow, Role::kRaises},
    {"Sub", 2, Arithmetic<kSubtract>, Role::kAdds},
    {"Sum", 1, Arithmetic<kAdd>, Role::kAdds},
    {"Xor", 2, Bitwise<std::bit_xor{}>},
});

}  // namespace

Kernels ElementwiseKernels() { return kKernels; }

}  // namespace foldc
