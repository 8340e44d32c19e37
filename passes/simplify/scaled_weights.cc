#include "passes/simplify/scaled_weights.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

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

template <typename T>
std::vector<Tally> MultiplyInto(Tensor& result, const Tensor& weight, std::span<const double> scale,
                                const Runs& runs) {
  constexpr int64_t kBlock = 4096;
  const int64_t count = weight.count();
  const auto largest = static_cast<T>(HighestOf(weight.dtype()));
  const T smallest_normal =
      weight.dtype() == DType::kFloat16 ? T{0x1p-14} : std::numeric_limits<T>::min();
  std::vector<Tally> tallies(scale.size());
  std::vector<T> buffer(kBlock);
  int64_t run = 0;
  int64_t column = 0;
  int64_t group_start = 0;
  int64_t left_in_run = runs.length;
  for (int64_t first = 0; first < count; first += kBlock) {
    const std::span<T> block(buffer.data(), std::min(kBlock, count - first));
    ReadElements<T>(weight, first, block);
    for (std::span<T> rest = block; !rest.empty();) {
      const int64_t length = std::min(left_in_run, std::ssize(rest));
      const int64_t channel = group_start + column;
      Multiply(rest.first(length), scale[channel], smallest_normal, largest, tallies[channel]);
      rest = rest.subspan(length);
      left_in_run -= length;
      if (left_in_run > 0) continue;
      left_in_run = runs.length;
      if (++column == runs.period) column = 0;
      if (++run == runs.runs_per_group) {
        run = 0;
        group_start += runs.period;
      }
    }
    WriteElements<T>(block, result, first);
  }
  return tallies;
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
  FOLDC_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(weight.dtype(), weight.shape()));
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
