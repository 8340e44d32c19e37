#ifndef FOLDC_COMPILER_OPS_RESIZE_H_
#define FOLDC_COMPILER_OPS_RESIZE_H_

#include <cstdint>
#include <vector>

#include "compiler/ops/operands.h"

namespace foldc {

// Output position o is the sum, over t < taps, of weights[o * taps + t] times the input at
// indices[o * taps + t]. Indices are always inside the input.
struct ResizeAxis {
  bool is_identity() const { return taps == 0; }

  int taps = 0;  // 0, with empty tables, if the axis stays as it is. 1 for the nearest mode.
  std::vector<int32_t> indices;
  std::vector<float> weights;
  // Empty, or for each position whether it lies outside the input (tf_crop_and_resize).
  std::vector<bool> outside;
};

// Every mode is separable: resizing one axis after the other gives the result.
struct ResizeView {
  bool nearest = false;          // Elements are only copied.
  std::vector<ResizeAxis> axes;  // One for each axis of the input.
  Shape output;
  float extrapolation_value = 0;  // For elements that are outside on any axis.
};

// Resize and Upsample.
absl::StatusOr<ResizeView> ReadResize(const Operands& operands);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_RESIZE_H_
