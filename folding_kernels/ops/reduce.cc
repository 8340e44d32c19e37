// Reductions, and running ones.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/ops/math.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/arithmetic.h"
#include "folding_kernels/support/blocks.h"

namespace foldc {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

enum class Reducer : uint8_t {
  kSum,
  kMean,
  kProduct,
  kLargest,
  kSmallest,
  kL1,
  kSumSquare,
  kL2,
  kLogSum,
  kLogSumExp
};

template <typename T>
T SumOf(std::span<T> row) {
  return std::accumulate(row.begin(), row.end(), T{0}, kAdd);
}

// What the largest (or smallest) of no elements is.
template <typename T>
T Extreme(DType type, bool lowest) {
  if constexpr (std::is_floating_point_v<T>) {
    return lowest ? -kInfinity : kInfinity;
  } else {
    if (lowest) return static_cast<T>(LowestOf(type));
    return BitsOf(type) == 64 ? std::numeric_limits<T>::max() : static_cast<T>(HighestOf(type));
  }
}

// As a sum that is kept in `type` would be.
template <typename T>
T Wrapped(DType type, T sum) {
  if constexpr (std::is_integral_v<T>) {
    const int spare = 64 - BitsOf(type);
    const uint64_t high = static_cast<uint64_t>(sum) << spare;
    return IsSignedInteger(type) ? static_cast<int64_t>(high) >> spare : high >> spare;
  }
  return sum;
}

template <typename T>
T ReduceExactly(Reducer reducer, DType type, std::span<T> row) {
  switch (reducer) {
    case Reducer::kProduct:
      return std::accumulate(row.begin(), row.end(), T{1}, kMultiply);
    case Reducer::kLargest:
      return row.empty() ? Extreme<T>(type, true)
                         : std::accumulate(row.begin(), row.end(), row[0], kMax);
    case Reducer::kSmallest:
      return row.empty() ? Extreme<T>(type, false)
                         : std::accumulate(row.begin(), row.end(), row[0], kMin);
    case Reducer::kMean:
      return row.empty() ? 0 : Wrapped(type, SumOf(row)) / static_cast<T>(row.size());
    case Reducer::kL1:
      for (T& x : row) x = x > 0 ? x : kSubtract(T{0}, x);
      return SumOf(row);
    case Reducer::kSumSquare:
      for (T& x : row) x = kMultiply(x, x);
      return SumOf(row);
    default:
      return SumOf(row);
  }
}

double ReduceReals(Reducer reducer, DType type, std::span<double> row) {
  if (reducer == Reducer::kL2) return std::sqrt(ReduceExactly(Reducer::kSumSquare, type, row));
  if (reducer == Reducer::kLogSum) return std::log(SumOf(row));
  if (reducer != Reducer::kLogSumExp) return ReduceExactly(reducer, type, row);
  const double largest = ReduceExactly(Reducer::kLargest, type, row);
  if (!std::isfinite(largest)) return largest;
  for (double& x : row) x = std::exp(x - largest);
  return largest + std::log(SumOf(row));
}

absl::Status ReduceOver(Call& call, Reducer reducer, const ReduceView& view) {
  const DType type = call.dtype(0);
  FOLDC_ASSIGN_OR_RETURN(Tensor output,
                         call.Allocate(type, view.OutputShape(call.input(0).shape())));
  FOLDC_ASSIGN_OR_RETURN(const Rows rows, Rows::Over(call, call.input(0), view.axes));
  if (reducer == Reducer::kMean && rows.length == 0 && rows.count > 0) {
    return Declined("ONNX does not define the mean of no elements");
  }
  WithWideType(reducer >= Reducer::kL2 ? DType::kFloat64 : type, [&]<typename T>(T) {
    ForEachRow<T>(call, rows, [&](int64_t index, std::span<T> row) {
      T result{};
      if constexpr (std::is_floating_point_v<T>) {
        result = ReduceReals(reducer, type, row);
      } else {
        result = ReduceExactly(reducer, type, row);
      }
      WriteElements<T>({&result, 1}, output, index);
    });
  });
  return call.Return(output);
}

template <Reducer kReducer>
absl::Status Reduce(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const ReduceView view, ReadReduce(call));
  return ReduceOver(call, kReducer, view);
}

template <Reducer kReducer>
absl::Status GlobalPool(Call& call) {
  if (call.rank(0) < 2) return Invalid("its input has no channels");
  const Ints axes = AllAxes(call.rank(0));
  return ReduceOver(call, kReducer, {.axes = Ints(axes.begin() + 2, axes.end())});
}

absl::Status ArgExtreme(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const ReduceView view, ReadReduce(call));
  FOLDC_ASSIGN_OR_RETURN(Tensor output,
                         call.Allocate(DType::kInt64, view.OutputShape(call.input(0).shape())));
  FOLDC_ASSIGN_OR_RETURN(const Rows rows, Rows::Over(call, call.input(0), view.axes));
  if (rows.length == 0 && rows.count > 0) return Invalid("its axis is empty");
  const bool largest = call.node().Is("ArgMax");
  WithWideType(call.dtype(0), [&]<typename T>(T) {
    ForEachRow<T>(call, rows, [&](int64_t index, std::span<T> row) {
      int64_t best = 0;
      for (int64_t i = 1; i < rows.length; ++i) {
        const bool better = largest ? row[i] > row[best] : row[i] < row[best];
        if (better || (view.select_last_index && row[i] == row[best])) best = i;
      }
      output.mutable_values<int64_t>()[index] = best;
    });
  });
  return call.Return(output);
}

absl::Status Accumulate(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const CumulativeView view, ReadCumulative(call));
  const bool product = call.node().Is("CumProd");
  return WithWideType(call.dtype(0), [&]<typename T>(T) {
    return call.ReturnOr(
        MapRows<T>(call, call.input(0), {view.axis}, [&](int64_t, std::span<T> row) {
          T total = product ? 1 : 0;
          for (size_t i = 0; i < row.size(); ++i) {
            T& x = row[view.reverse ? row.size() - 1 - i : i];
            const T before = total;
            total = product ? kMultiply(total, x) : kAdd(total, x);
            x = view.exclusive ? before : total;
          }
        }));
  });
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"ArgMax", 1, ArgExtreme},
    {"ArgMin", 1, ArgExtreme},
    {"CumProd", 2, Accumulate, Role::kSums},
    {"CumSum", 2, Accumulate, Role::kSums},
    {"GlobalAveragePool", 1, GlobalPool<Reducer::kMean>, Role::kAverages},
    {"GlobalMaxPool", 1, GlobalPool<Reducer::kLargest>, Role::kSelects},
    {"ReduceL1", 1, Reduce<Reducer::kL1>, Role::kSums},
    {"ReduceL2", 1, Reduce<Reducer::kL2>, Role::kSums},
    {"ReduceLogSum", 1, Reduce<Reducer::kLogSum>, Role::kBounds},
    {"ReduceLogSumExp", 1, Reduce<Reducer::kLogSumExp>},
    {"ReduceMax", 1, Reduce<Reducer::kLargest>, Role::kSelects},
    {"ReduceMean", 1, Reduce<Reducer::kMean>, Role::kAverages},
    {"ReduceMin", 1, Reduce<Reducer::kSmallest>, Role::kSelects},
    {"ReduceProd", 1, Reduce<Reducer::kProduct>, Role::kSums},
    {"ReduceSum", 1, Reduce<Reducer::kSum>, Role::kSums},
    {"ReduceSumSquare", 1, Reduce<Reducer::kSumSquare>, Role::kSums},
});

}  // namespace

Kernels ReduceKernels() { return kKernels; }

}  // namespace foldc
