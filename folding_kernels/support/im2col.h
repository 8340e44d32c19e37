// im2col lays out what each output position of a window reads as one column of a matrix, whose
// rows are the channels times the kernel's taps. The geometry is worked out once for a range of
// positions, as runs, and then serves every channel.
#ifndef FOLDC_FOLDING_KERNELS_SUPPORT_IM2COL_H_
#define FOLDC_FOLDING_KERNELS_SUPPORT_IM2COL_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "compiler/ops/window.h"
#include "folding_kernels/call.h"

namespace foldc {

// Neighbouring output positions for which one tap reads the input and not the padding.
struct TapRun {
  int64_t tap;
  int64_t column;  // Counts from the patch's first position.
  int64_t source;  // In one channel of the input; later columns read `Patch::step` further on.
  int64_t length;
};

// The output positions [first, first + columns), in row-major order.
struct Patch {
  Patch(const FixedWindow& window, int64_t first_position, int64_t num_columns);

  int64_t first;
  int64_t columns;
  int64_t taps;
  int64_t plane;  // The elements of one channel of the input.
  int64_t step;
  bool padded = false;       // Whether the runs leave gaps.
  std::vector<TapRun> runs;  // In the order of their taps.
};

// Fills the matrix of channels * taps rows, with zeros for the padding. T is float or double.
template <typename T>
void Im2Col(const Patch& patch, const T* image, int64_t channels, T* matrix);

// The adjoint: adds each element of the matrix to the one of the image that it stands for.
template <typename T>
void Col2Im(const Patch& patch, const T* matrix, int64_t channels, T* image);

// Calls `visit(patch, item)` for every item below `items` and patches of at most `columns`
// positions that cover the output, on several threads. `cost` is that of one position of one item.
void ForEachPatch(const Call& call, const FixedWindow& window, int64_t columns, int64_t items,
                  int64_t cost, absl::FunctionRef<void(const Patch&, int64_t)> visit);

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_SUPPORT_IM2COL_H_
