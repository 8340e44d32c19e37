#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/ops/window.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/im2col.h"

namespace foldc {
namespace {

// Gets one channel of the input, and fills in the patch's results.
using PoolFunction =
    absl::FunctionRef<void(const Patch&, int64_t plane, const double* image, std::span<double>)>;

absl::Status Pool(Call& call, const FixedWindow& window, PoolFunction function) {
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(call.dtype(0), window.OutputShape()));
  const std::optional<int64_t> taps = CheckedCount(window.kernel);
  if (!taps || *taps > INT32_MAX) return Declined("its kernel is too large");
  FOLDC_RETURN_IF_ERROR(
      call.Spend(static_cast<double>(output.count()) * static_cast<double>(*taps)));
  FOLDC_ASSIGN_OR_RETURN(const Tensor input, AlignedAs(call.input(0), DType::kFloat64));
  const int64_t positions = Count(window.output);
  ForEachPatch(call, window, 2048, window.batch * window.in_channels, *taps,
               [&](const Patch& patch, int64_t plane) {
                 std::vector<double> results(patch.columns);
                 function(patch, plane, input.values<double>().data() + (plane * patch.plane),
                          results);
                 WriteElements<double>(results, output, (plane * positions) + patch.first);
               });
  return call.Return(output);
}

// Calls `visit(column, source)` for each element that each position of the patch reads.
template <typename Visit>
void ForEachTap(const Patch& patch, Visit visit) {
  for (const TapRun& run : patch.runs) {
    for (int64_t i = 0; i < run.length; ++i) visit(run.column + i, run.source + (i * patch.step));
  }
}

int64_t ColumnMajor(int64_t position, IntSpan shape) {
  int64_t result = 0;
  for (size_t axis = shape.size(); axis > 0; --axis) {
    result = (result * shape[axis - 1]) + (position % shape[axis - 1]);
    position /= shape[axis - 1];
  }
  return result;
}

absl::Status MaxPool(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const FixedWindow window, Fixed(ReadPool(call)));
  FOLDC_ASSIGN_OR_RETURN(
      Tensor indices,
      call.Allocate(DType::kInt64, call.wants(1) ? window.OutputShape() : Shape{0}));
  const double lowest = LowestOf(call.dtype(0));
  FOLDC_RETURN_IF_ERROR(
      Pool(call, window,
           [&](const Patch& patch, int64_t plane, const double* image, std::span<double> results) {
             std::vector<int64_t> best(patch.columns, -1);
             std::ranges::fill(results, lowest);
             ForEachTap(patch, [&](int64_t column, int64_t source) {
               const bool better = best[column] < 0 || image[source] > results[column];
               best[column] = better ? source : best[column];
               results[column] = better ? image[source] : results[column];
             });
             if (!call.wants(1)) return;
             for (int64_t& index : best) {
               if (index >= 0)
                 index = (plane * patch.plane) +
                         (window.column_major ? ColumnMajor(index, window.input) : index);
             }
             WriteElements<int64_t>(best, indices, (plane * Count(window.output)) + patch.first);
           }));
  return call.Return(indices, 1);
}

// How many elements each output position averages.
std::vector<double> Divisors(const FixedWindow& window) {
  std::vector<double> divisors = {1};
  for (int axis = 0; axis < window.rank(); ++axis) {
    std::vector<double> longer;
    for (const double outer : divisors) {
      for (int64_t i = 0; i < window.output[axis]; ++i)
        longer.push_back(outer * static_cast<double>(TapsAveraged(window, axis, i)));
    }
    divisors = std::move(longer);
  }
  return divisors;
}

absl::Status AveragePool(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const FixedWindow window, Fixed(ReadPool(call)));
  FOLDC_RETURN_IF_ERROR(call.CheckSize(call.dtype(0), window.output));
  const std::vector<double> divisors = Divisors(window);
  return Pool(
      call, window, [&](const Patch& patch, int64_t, const double* image, std::span<double> sums) {
        ForEachTap(patch, [&](int64_t column, int64_t source) { sums[column] += image[source]; });
        for (int64_t i = 0; i < patch.columns; ++i)
          sums[i] /= std::max(divisors[patch.first + i], 1.0);
      });
}

absl::Status LpPool(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const FixedWindow window, Fixed(ReadPool(call)));
  const auto p = static_cast<double>(window.p);
  return Pool(call, window,
              [&](const Patch& patch, int64_t, const double* image, std::span<double> sums) {
                ForEachTap(patch, [&](int64_t column, int64_t source) {
                  sums[column] += std::pow(std::fabs(image[source]), p);
                });
                for (double& sum : sums) sum = std::pow(sum, 1 / p);
              });
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"AveragePool", 1, AveragePool},
    {"LpPool", 1, LpPool},
    {"MaxPool", 1, MaxPool, Role::kSelects},
});

}  // namespace

Kernels PoolKernels() { return kKernels; }

}  // namespace foldc
