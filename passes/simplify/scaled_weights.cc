#include "passes/simplify/scaled_weights.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "compiler/base/deferred.h"
#include "compiler/base/mapped_file.h"
#include "compiler/base/status.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

// What scaling did to the weights of one channel.
struct Tally {
  int64_t nonzero = 0;
  int64_t faded = 0;  // Shrunk to a subnormal number, or to zero.
  int64_t overflows = 0;

  // Trained layers always have a few weights next to nothing.
  bool LosesDigits() const { return faded * 8 > nonzero; }
};

// T is the type to multiply in.
template <typename T>
void Multiply(std::span<T> weights, double scale, T smallest_normal, T largest, Tally& tally) {
  const auto factor = static_cast<T>(scale);
  const T faint = scale != 0 && std::abs(scale) < 1 ? smallest_normal : 0;
  // A subnormal factor has lost digits itself.
  const bool is_factor_faint = scale != 0 && std::abs(factor) < std::numeric_limits<T>::min();
  int nonzero = 0;
  int faded = 0;
  int overflows = 0;
  for (T& element : weights) {
    const int counts = element != 0 ? 1 : 0;
    element *= factor;
    nonzero += counts;
    faded += std::abs(element) < faint ? counts : 0;
    overflows += std::abs(element) <= largest ? 0 : 1;
  }
  tally.nonzero += nonzero;
  tally.faded += is_factor_faint ? nonzero : faded;
  tally.overflows += overflows;
}

// Calls `visit(start, length, channel)` for the runs, or parts of runs, of `count` elements from
// `first` on. Starts count from `first`.
template <typename Visit>
void ForEachRun(const Runs& runs, int64_t first, int64_t count, const Visit& visit) {
  int64_t run = first / runs.length % runs.runs_per_group;
  int64_t column = run % runs.period;
  int64_t group_start = first / runs.length / runs.runs_per_group * runs.period;
  int64_t length = runs.length - (first % runs.length);
  for (int64_t start = 0; start < count; start += std::exchange(length, runs.length)) {
    visit(start, std::min(length, count - start), group_start + column);
    if (++column == runs.period) column = 0;
    if (++run == runs.runs_per_group) {
      run = 0;
      group_start += runs.period;
    }
  }
}

template <typename T>
std::vector<Tally> MultiplyInto(Tensor& result, const Tensor& weight, std::span<const double> scale,
                                const Runs& runs) {
  constexpr int64_t kBlock = 4096;
  const int64_t count = weight.count();
  const auto largest = static_cast<T>(HighestOf(weight.dtype()));
  const T smallest_normal =
      weight.dtype() == DType::kFloat16 ? T{0x1p-14} : std::numeric_limits<T>::min();
  std::vector<Tally> tallies(scale.size());
  std::vector<T> buffer(std::min(kBlock, count));
  for (int64_t first = 0; first < count; first += kBlock) {
    const std::span<T> block(buffer.data(), std::min(kBlock, count - first));
    ReadElements<T>(weight, first, block);
    ForEachRun(runs, first, std::ssize(block), [&](int64_t start, int64_t length, int64_t channel) {
      Multiply(block.subspan(start, length), scale[channel], smallest_normal, largest,
               tallies[channel]);
    });
    WriteElements<T>(block, result, first);
  }
  return tallies;
}

// Floats at any address.
using Float = float __attribute__((aligned(1), may_alias));
using Floats = float __attribute__((vector_size(16), aligned(1), may_alias));
constexpr int64_t kLanes = sizeof(Floats) / sizeof(float);

// Whether every product is surely zero or a normal number, as in nearly every layer.
bool StaysNormal(const Tensor& weight, std::span<const double> scale) {
  constexpr float kLargest = 0x1p60F;
  constexpr float kSmallest = 0x1p-60F;
  const auto is_odd = [](auto x) {
    const auto size = x < 0 ? -x : x;
    return (x != 0) & (((size > kSmallest) & (size < kLargest)) == 0);
  };
  const Float* elements = reinterpret_cast<const Float*>(weight.bytes().data());
  const int64_t count = weight.count();
  auto lanes = is_odd(Floats{});
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    lanes |= is_odd(*reinterpret_cast<const Floats*>(elements + i));
  int odd = lanes[0] | lanes[1] | lanes[2] | lanes[3];
  for (; i < count; ++i) odd |= is_odd(float{elements[i]});
  return odd == 0 && std::ranges::none_of(scale, is_odd);
}

Recipe RecipeFor(const Tensor& weight, std::span<const double> scale, const Runs& runs) {
  return [source = weight.bytes().data(), factors = std::vector<float>(scale.begin(), scale.end()),
          runs](size_t offset, std::span<std::byte> out) {
    const Float* from = reinterpret_cast<const Float*>(source + offset);
    Float* to = reinterpret_cast<Float*>(out.data());
    const auto multiply = [&](int64_t i, int64_t length, int64_t channel) {
      const float factor = factors[channel];
      const int64_t end = i + length;
      for (; i + kLanes <= end; i += kLanes) {
        *reinterpret_cast<Floats*>(to + i) = *reinterpret_cast<const Floats*>(from + i) * factor;
      }
      for (; i < end; ++i) to[i] = from[i] * factor;
    };
    ForEachRun(runs, static_cast<int64_t>(offset / sizeof(float)),
               static_cast<int64_t>(out.size() / sizeof(float)), multiply);
  };
}

}  // namespace

Runs AlongFirstAxis(const Tensor& weight) {
  return {.length = Count(IntSpan(weight.shape()).subspan(1)), .period = weight.dim(0)};
}

Runs AlongSecondAxis(const Tensor& weight, int64_t groups) {
  return {.length = Count(IntSpan(weight.shape()).subspan(2)),
          .period = weight.dim(1),
          .runs_per_group = weight.dim(0) / groups * weight.dim(1)};
}

absl::StatusOr<Tensor> Scaled(const Tensor& weight, std::span<const double> scale,
                              const Runs& runs) {
  const bool is_plain = weight.dtype() == DType::kFloat32 && StaysNormal(weight, scale);
  if (is_plain && ShouldDeferFrom(weight.bytes())) {
    if (auto later = Defer(weight.bytes(), sizeof(float), RecipeFor(weight, scale, runs))) {
      return Tensor(weight.dtype(), weight.shape(), *std::move(later));
    }
  }
  FOLDC_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(weight.dtype(), weight.shape()));
  if (is_plain) {
    RecipeFor(weight, scale, runs)(0, {result.mutable_bytes(), result.bytes().size()});
    ReleasePages(weight.bytes());
    return result;
  }
  const std::vector<Tally> tallies = weight.dtype() == DType::kFloat64
                                         ? MultiplyInto<double>(result, weight, scale, runs)
                                         : MultiplyInto<float>(result, weight, scale, runs);
  ReleasePages(weight.bytes());
  if (std::ranges::any_of(tallies, &Tally::overflows))
    return Declined("the new weights would overflow");
  // Below 1e-38, a channel among ordinary ones is one that training has switched off.
  const auto lost = std::ranges::count_if(tallies, &Tally::LosesDigits);
  const auto harmless = weight.dtype() == DType::kFloat16 ? 0 : (std::ssize(tallies) - 1) * 7 / 8;
  if (lost > harmless) return Declined("the new weights would be subnormal, and lose digits");
  return result;
}

}  // namespace foldc
