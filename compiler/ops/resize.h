#ifndef FOLDC_COMPILER_OPS_RESIZE_H_
#define FOLDC_COMPILER_OPS_RESIZE_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ops/operands.h"

namespace foldc {

// Coordinates are floats, as in ONNX Runtime: the nearest mode shows how they round.
struct ResizeAxis {
  bool is_identity() const { return scale == 1 && !is_cropped; }

  Dim input;
  Dim output;
  // Nothing if only a run can tell: then it is an element of the scales, or else output / input.
  std::optional<float> scale = 1;
  int listed = -1;  // Its place in the lists of scales, sizes and the roi, if it has one.
  bool is_cropped = false;
};

// Every mode is separable: resizing one axis after the other gives the result.
struct ResizeView {
  bool is_nearest() const { return mode == "nearest"; }  // Elements are only copied.
  Dims OutputShape() const;

  // The attributes' values. Before opset 11 the rounding is "": up where an axis shrinks.
  std::string_view mode;
  std::string_view transform;
  std::string_view rounding;
  std::string_view aspect_policy;
  double cubic_coefficient = 0;
  bool exclude_outside = false;
  bool antialias = false;
  float extrapolation_value = 0;  // For elements that are outside on any axis.

  int scales_input = -1;         // If an input holds the scales.
  std::vector<ResizeAxis> axes;  // One for each axis of the input.
};

// Resize, Upsample, and foldc.Resize, which has both scales and the sizes that they give.
absl::StatusOr<ResizeView> ReadResize(const Operands& operands);

// Output position o is the sum, over t < taps, of weights[o * taps + t] times the input at
// indices[o * taps + t]. Indices are always inside the input.
struct ResizeTable {
  bool is_identity() const { return taps == 0; }

  int taps = 0;  // 0, with empty tables, if the axis stays as it is. 1 for the nearest mode.
  std::vector<int32_t> indices;
  std::vector<float> weights;
  // Empty, or for each position whether it lies outside the input (tf_crop_and_resize).
  std::vector<bool> outside;
};

// Declines unless all about the axis is known ahead of time.
absl::StatusOr<ResizeTable> Tabulate(const Operands& operands, const ResizeView& view, int axis);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_RESIZE_H_
