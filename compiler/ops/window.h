// Operators that slide a window over the spatial axes of [batch, channels, spatial...].
#ifndef FOLDC_COMPILER_OPS_WINDOW_H_
#define FOLDC_COMPILER_OPS_WINDOW_H_

#include <cstdint>

#include "compiler/ops/operands.h"

namespace foldc {

// Each list has one entry for each spatial axis, and `auto_pad` is resolved into pads. A
// convolution's channels are numbers.
//
// Tap k of output position o lies at input position o * stride + k * dilation - pad_begin. For
// ConvTranspose the two change places, and pads may be negative.
template <typename Size, typename Sizes>
struct BasicWindow {
  int rank() const { return static_cast<int>(kernel.size()); }
  // How many input positions a window spans.
  int64_t Extent(int axis) const { return ((kernel[axis] - 1) * dilations[axis]) + 1; }
  // As ONNX's attribute lists them: all beginnings, then all ends.
  Sizes Pads() const {
    Sizes pads = pads_begin;
    pads.insert(pads.end(), pads_end.begin(), pads_end.end());
    return pads;
  }
  bool HasPadding() const { return Pads() != Sizes(2 * kernel.size(), 0); }
  Sizes OutputShape() const {
    Sizes shape = output;
    shape.insert(shape.begin(), {batch, out_channels});
    return shape;
  }

  Size batch = {};
  Size in_channels = {};  // Of all groups together, as is `out_channels`.
  Size out_channels = {};
  int64_t groups = 1;
  Sizes input;
  Sizes output;
  Ints kernel;
  Ints strides;
  Ints dilations;
  Sizes pads_begin;
  Sizes pads_end;
  bool ceil_mode = false;          // Pools: the last window may reach past `pads_end`.
  bool count_include_pad = false;  // AveragePool: pads count, but nothing past them.
  bool column_major = false;       // MaxPool: how its indices number the spatial axes.
  int64_t p = 2;                   // LpPool.
};
using Window = BasicWindow<Dim, Dims>;
using FixedWindow = BasicWindow<int64_t, Ints>;

// For a window whose sizes must be numbers, or the reason why there is none.
absl::StatusOr<FixedWindow> Fixed(const absl::StatusOr<Window>& window);

// How many taps of one axis AveragePool counts at an output position.
int64_t TapsAveraged(const FixedWindow& window, int axis, int64_t position);

// Also for ConvInteger and, with `weight` 3, QLinearConv.
absl::StatusOr<Window> ReadConv(const Operands& operands, int weight = 1);
// `output_padding` and `output_shape` are part of the pads.
absl::StatusOr<Window> ReadConvTranspose(const Operands& operands);
// MaxPool, AveragePool, LpPool and their Global forms.
absl::StatusOr<Window> ReadPool(const Operands& operands);
// The window whose im2col Col2Im undoes: `input` is the image, `output` counts the blocks.
absl::StatusOr<Window> ReadCol2Im(const Operands& operands);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_WINDOW_H_
