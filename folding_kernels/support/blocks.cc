#include "folding_kernels/support/blocks.h"

#include <algorithm>

#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

constexpr int64_t kBlock = 1024;
// Widening, computing and narrowing one element, against copying it.
constexpr int64_t kElementCost = 4;

// `view` is collapsed, so its last stride is 0 or 1.
template <typename T>
void ReadBroadcast(const Tensor& input, const StridedView& view, int64_t position,
                   std::span<T> block) {
  const int64_t row = view.shape.back();
  while (!block.empty()) {
    const std::span<T> run = block.first(std::min(row - (position % row), std::ssize(block)));
    const bool repeats = view.strides.back() == 0;
    ReadElements(input, view.OffsetOf(position), repeats ? run.first(1) : run);
    if (repeats) std::ranges::fill(run, T{run[0]});
    position += std::ssize(run);
    block = block.subspan(run.size());
  }
}

}  // namespace

template <typename T>
absl::StatusOr<Tensor> MapBlocks(Call& call, absl::Span<const Tensor> inputs, DType type,
                                 BlockFunction<T> function, CastOptions options) {
  Shape shape = inputs[0].shape();
  for (const Tensor& input : inputs.subspan(1)) {
    FOLDC_ASSIGN_OR_RETURN(shape, Broadcast(shape, input.shape()));
  }
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(type, shape));
  std::vector<StridedView> views;
  for (const Tensor& input : inputs)
    views.push_back(StridedView::Broadcasting(input.shape(), shape).Collapsed());
  const int64_t count = output.count();
  call.ParallelFor(CeilDiv(count, kBlock), kBlock * kElementCost, [&](int64_t begin, int64_t end) {
    std::vector<T> storage(inputs.size() * std::min(count, kBlock));
    std::vector<std::span<T>> blocks(inputs.size());
    for (int64_t first = begin * kBlock; first < end * kBlock; first += kBlock) {
      const size_t size = std::min(kBlock, count - first);
      for (size_t i = 0; i < inputs.size(); ++i) {
        blocks[i] = std::span(storage).subspan(i * size, size);
        ReadBroadcast(inputs[i], views[i], first, blocks[i]);
      }
      function(blocks);
      WriteElements<T>(blocks[0], output, first, options);
    }
  });
  return output;
}

absl::StatusOr<Rows> Rows::Over(Call& call, const Tensor& input, IntSpan axes) {
  Rows rows{.count = 1, .length = 1};
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool in_row = std::ranges::count(axes, axis) > 0;
    (in_row ? rows.length : rows.count) *= input.dim(axis);
    if (!in_row) rows.permutation.push_back(axis);
  }
  rows.permutation.insert(rows.permutation.end(), axes.begin(), axes.end());
  FOLDC_RETURN_IF_ERROR(call.Spend(static_cast<double>(input.count())));
  // The copy is scratch, which the limit on results must not refuse.
  Session unlimited{.limits = {.threads = call.threads()}};
  Call scratch = call.Within(unlimited);
  FOLDC_ASSIGN_OR_RETURN(rows.tensor, Transposed(scratch, input, rows.permutation));
  return rows;
}

absl::StatusOr<Tensor> Rows::Restore(Call& call, const Tensor& result) const {
  Ints inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return Transposed(call, result, inverse);
}

template <typename T>
void ForEachRow(const Call& call, const Rows& rows, RowFunction<T> function) {
  call.ParallelFor(rows.count, CopyCost(rows.tensor, rows.length * kElementCost),
                   [&](int64_t begin, int64_t end) {
                     std::vector<T> row(rows.length);
                     for (int64_t index = begin; index < end; ++index) {
                       ReadElements<T>(rows.tensor, index * rows.length, row);
                       function(index, row);
                     }
                   });
}

template <typename T>
absl::StatusOr<Tensor> MapRows(Call& call, const Tensor& input, IntSpan axes,
                               RowFunction<T> function) {
  if (input.count() == 0) return input;
  FOLDC_ASSIGN_OR_RETURN(const Rows rows, Rows::Over(call, input, axes));
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(input.dtype(), rows.tensor.shape()));
  ForEachRow<T>(call, rows, [&](int64_t index, std::span<T> row) {
    function(index, row);
    WriteElements<T>(row, output, index * rows.length);
  });
  return rows.Restore(call, output);
}

#define FOLDC_INSTANTIATE(T)                                                        \
  template absl::StatusOr<Tensor> MapBlocks(Call&, absl::Span<const Tensor>, DType, \
                                            BlockFunction<T>, CastOptions);         \
  template void ForEachRow(const Call&, const Rows&, RowFunction<T>);               \
  template absl::StatusOr<Tensor> MapRows(Call&, const Tensor&, IntSpan, RowFunction<T>)
FOLDC_INSTANTIATE(double);
FOLDC_INSTANTIATE(int64_t);
FOLDC_INSTANTIATE(uint64_t);
#undef FOLDC_INSTANTIATE

}  // namespace foldc
