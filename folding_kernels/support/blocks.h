// Computes on any numeric type by widening pieces of it. T is double, int64_t or uint64_t. Double
// is wide enough that a sum, product, quotient or root, rounded back, is the narrow type's own.
#ifndef FOLDC_FOLDING_KERNELS_SUPPORT_BLOCKS_H_
#define FOLDC_FOLDING_KERNELS_SUPPORT_BLOCKS_H_

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "folding_kernels/call.h"

namespace foldc {

// Gets the same block of each input, and leaves the result in the first.
template <typename T>
using BlockFunction = absl::FunctionRef<void(std::span<const std::span<T>>)>;

// Broadcasts the inputs together.
template <typename T>
absl::StatusOr<Tensor> MapBlocks(Call& call, absl::Span<const Tensor> inputs, DType type,
                                 BlockFunction<T> function, CastOptions options = {});

// A tensor as rows that run over some of its axes.
struct Rows {
  static absl::StatusOr<Rows> Over(Call& call, const Tensor& input, IntSpan axes);
  // Undoes `permutation`, for a result that has the rank of `tensor`.
  absl::StatusOr<Tensor> Restore(Call& call, const Tensor& result) const;

  Tensor tensor;  // The input with those axes last.
  Ints permutation;
  int64_t count = 0;
  int64_t length = 0;
};

// Gets a row's number and a copy of it. It runs on several threads.
template <typename T>
using RowFunction = absl::FunctionRef<void(int64_t, std::span<T>)>;

template <typename T>
void ForEachRow(const Call& call, const Rows& rows, RowFunction<T> function);

// The input with each row as `function` leaves it.
template <typename T>
absl::StatusOr<Tensor> MapRows(Call& call, const Tensor& input, IntSpan axes,
                               RowFunction<T> function);

// Returns `run(T{})` for the T that holds every value of `type`.
template <typename Run>
auto WithWideType(DType type, Run run) {
  if (IsFloat(type)) return run(double{});
  return type == DType::kUint64 ? run(uint64_t{}) : run(int64_t{});
}

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_SUPPORT_BLOCKS_H_
