// Elementwise operators of one tensor.
#include <array>
#include <cmath>
#include <numbers>

#include "compiler/ops/math.h"
#include "compiler/ops/settings.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/blocks.h"

namespace foldc {
namespace {

using Parameters = const Activation&;

template <typename T>
absl::Status Map(Call& call, DType type, absl::FunctionRef<T(T)> function) {
  return call.ReturnOr(MapBlocks<T>(call, {call.input(0)}, type, [&](auto blocks) {
    for (T& x : blocks[0]) x = function(x);
  }));
}

absl::Status MapReals(Call& call, void (*function)(std::span<double>, Parameters)) {
  const Activation parameters = ReadActivation(call);
  return call.ReturnOr(MapBlocks<double>(call, {call.input(0)}, call.dtype(0),
                                         [&](auto blocks) { function(blocks[0], parameters); }));
}

// kFunction takes x, and the operator's parameters if it has any.
template <auto kFunction>
absl::Status Real(Call& call) {
  return MapReals(call, [](std::span<double> block, [[maybe_unused]] Parameters parameters) {
    for (double& x : block) {
      if constexpr (std::is_invocable_v<decltype(kFunction), double>) {
        x = kFunction(x);
      } else {
        x = kFunction(x, parameters);
      }
    }
  });
}

// The same, but exact for 64-bit integers.
template <auto kFunction>
absl::Status Exact(Call& call) {
  if (IsFloat(call.dtype(0))) return Real<kFunction>(call);
  if (call.dtype(0) == DType::kUint64) return Map<uint64_t>(call, call.dtype(0), kFunction);
  return Map<int64_t>(call, call.dtype(0), kFunction);
}

constexpr auto kNegate = []<typename T>(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(-static_cast<uint64_t>(x));
  } else {
    return -x;
  }
};
constexpr auto kAbs = []<typename T>(T x) -> T { return x > 0 ? x : kNegate(x) + 0; };
constexpr auto kRelu = []<typename T>(T x) -> T { return x <= 0 ? 0 : x; };
constexpr auto kSign = []<typename T>(T x) -> T {
  return x > 0 ? 1 : (x <= 0 ? T{0} - (x != 0) : x);
};

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x))); }
double HardSigmoid(double x, Parameters p) { return std::clamp((p.alpha * x) + p.beta, 0.0, 1.0); }
double Elu(double x, Parameters p) { return x < 0 ? p.alpha * std::expm1(x) : x; }
double ThresholdedRelu(double x, Parameters p) { return x > p.alpha ? x : 0; }
double Celu(double x, Parameters p) {
  return std::max(x, 0.0) + std::min(p.alpha * std::expm1(x / p.alpha), 0.0);
}

double Gelu(double x, Parameters p) {
  if (!p.tanh_approximation) return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
  const double scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * Sigmoid(2 * scale * (x + (0.044715 * x * x * x)));
}

double Shrink(double x, Parameters p) {
  if (x < -p.beta) return x + p.alpha;
  return x > p.beta ? x - p.alpha : 0;
}

absl::Status IsInf(Call& call) {
  const bool positive = ReadDetectsInfinity(call, true);
  const bool negative = ReadDetectsInfinity(call, false);
  return Map<double>(call, DType::kBool,
                     [=](double x) { return std::isinf(x) && (x > 0 ? positive : negative); });
}

absl::Status IsNaN(Call& call) {
  return Map<double>(call, DType::kBool, [](double x) { return std::isnan(x); });
}

absl::Status BitwiseNot(Call& call) {
  return Map<uint64_t>(call, call.dtype(0), [](uint64_t x) { return ~x; });
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"Abs", 1, Exact<kAbs>, Role::kSelects},
    {"Acos", 1, Real<[](double x) { return std::acos(x); }>, Role::kBounds},
    {"Acosh", 1, Real<[](double x) { return std::acosh(x); }>, Role::kBounds},
    {"Asin", 1, Real<[](double x) { return std::asin(x); }>, Role::kBounds},
    {"Asinh", 1, Real<[](double x) { return std::asinh(x); }>, Role::kBounds},
    {"Atan", 1, Real<[](double x) { return std::atan(x); }>, Role::kBounds},
    {"Atanh", 1, Real<[](double x) { return std::atanh(x); }>},
    {"BitwiseNot", 1, BitwiseNot},
    {"Ceil", 1, Real<[](double x) { return std::ceil(x); }>},
    {"Celu", 1, Real<Celu>, Role::kActivates},
    {"Cos", 1, Real<[](double x) { return std::cos(x); }>, Role::kBounds},
    {"Cosh", 1, Real<[](double x) { return std::cosh(x); }>, Role::kGrows},
    {"Elu", 1, Real<Elu>, Role::kActivates},
    {"Erf", 1, Real<[](double x) { return std::erf(x); }>, Role::kBounds},
    {"Exp", 1, Real<[](double x) { return std::exp(x); }>, Role::kGrows},
    {"Floor", 1, Real<[](double x) { return std::floor(x); }>},
    {"Gelu", 1, Real<Gelu>, Role::kActivates},
    {"HardSigmoid", 1, Real<HardSigmoid>, Role::kBounds},
    {"HardSwish", 1, Real<[](double x) { return x * HardSigmoid(x, {1.0F / 6, 0.5F}); }>,
     Role::kActivates},
    {"IsInf", 1, IsInf},
    {"IsNaN", 1, IsNaN, Role::kIgnores},
    {"LeakyRelu", 1, Real<[](double x, Parameters p) { return x < 0 ? p.alpha * x : x; }>,
     Role::kActivates},
    {"Log", 1, Real<[](double x) { return std::log(x); }>, Role::kBounds},
    {"Mish", 1, Real<[](double x) { return x * std::tanh(Softplus(x)); }>, Role::kActivates},
    {"Neg", 1, Exact<kNegate>, Role::kSelects},
    {"Not", 1, Real<[](double x) { return 1 - x; }>},
    {"Reciprocal", 1, Real<[](double x) { return 1 / x; }>, Role::kDivides},
    {"Relu", 1, Exact<kRelu>, Role::kRectifies},
    {"Round", 1, Real<[](double x) { return std::nearbyint(x); }>},
    {"Selu", 1, Real<[](double x, Parameters p) { return p.beta * Elu(x, p); }>, Role::kActivates},
    {"Shrink", 1, Real<Shrink>},
    {"Sigmoid", 1, Real<Sigmoid>, Role::kBounds},
    {"Sign", 1, Exact<kSign>, Role::kBounds},
    {"Sin", 1, Real<[](double x) { return std::sin(x); }>, Role::kBounds},
    {"Sinh", 1, Real<[](double x) { return std::sinh(x); }>, Role::kGrows},
    {"Softplus", 1, Real<Softplus>, Role::kActivates},
    {"Softsign", 1, Real<[](double x) { return x / (1 + std::fabs(x)); }>, Role::kBounds},
    {"Sqrt", 1, Real<[](double x) { return std::sqrt(x); }>, Role::kRaises},
    {"Swish", 1, Real<[](double x, Parameters p) { return x * Sigmoid(p.alpha * x); }>,
     Role::kActivates},
    {"Tan", 1, Real<[](double x) { return std::tan(x); }>, Role::kGrows},
    {"Tanh", 1, Real<[](double x) { return std::tanh(x); }>, Role::kBounds},
    {"ThresholdedRelu", 1, Real<ThresholdedRelu>},
});

}  // namespace

Kernels UnaryKernels() { return kKernels; }

}  // namespace foldc
