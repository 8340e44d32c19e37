// Operators that slide a window over the spatial axes of [batch, channels, spatial...].
#ifndef FOLDC_COMPILER_OPS_WINDOW_H_
#define FOLDC_COMPILER_OPS_WINDOW_H_

#include <cstdint>

#include "compiler/ops/operands.h"

namespace foldc {

// Each list has one entry for each spatial axis. Sizes that are not known are -1; `auto_pad` is
// resolved into pads, and a view declines if that takes sizes that it lacks.
//
// Tap k of output position o lies at input position o * stride + k * dilation - pad_begin. For
// ConvTranspose the two change places, and pads may be negative.
struct Window {
  int rank() const { return static_cast<int>(kernel.size()); }
  // How many input positions a window spans.
  int64_t Extent(int axis) const { return ((kernel[axis] - 1) * dilations[axis]) + 1; }
  // How many taps of one axis AveragePool counts at an output position.
  int64_t TapsAveraged(int axis, int64_t position) const;
  bool HasPadding() const;
  // As ONNX's attribute lists them: all beginnings, then all ends.
  Ints Pads() const;
  Shape OutputShape() const;

  int64_t batch = -1;
  int64_t in_channels = -1;  // Of all groups together, as is `out_channels`.
  int64_t out_channels = -1;
  int64_t groups = 1;
  Ints input;
  Ints output;
  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads_begin;
  Ints pads_end;
  bool ceil_mode = false;          // Pools: the last window may reach past `pads_end`.
  bool count_include_pad = false;  // AveragePool: pads count, but nothing past them.
};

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
