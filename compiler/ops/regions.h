#ifndef FOLDC_COMPILER_OPS_REGIONS_H_
#define FOLDC_COMPILER_OPS_REGIONS_H_

#include <array>

#include "compiler/ops/operands.h"

namespace foldc {

// NonMaxSuppression, and foldc.PickBoxes, which has the same inputs. Its result has the scores'
// shape: for each image and class, the indices of the selected boxes in order, and then -1.
inline bool ReadBoxesAreCentred(const Operands& operands) {
  return operands.attributes().Int("center_point_box", 0) != 0;
}

// RoiAlign and MaxRoiPool.
inline float ReadSpatialScale(const Operands& operands) {
  return operands.attributes().Float("spatial_scale", 1);
}

struct RoiAlignView {
  std::array<int64_t, 2> bins = {};  // Down and across.
  int64_t samples = 0;               // Of a bin, on each axis; 0 for as many as it has pixels.
  double scale = 1;
  bool half_pixel = false;
  bool average = true;
};

inline RoiAlignView ReadRoiAlign(const Operands& operands) {
  const Attributes& attributes = operands.attributes();
  const std::string_view usual = operands.opset() < 16 ? "output_half_pixel" : "half_pixel";
  return {.bins = {attributes.Int("output_height", 1), attributes.Int("output_width", 1)},
          .samples = attributes.Int("sampling_ratio", 0),
          .scale = ReadSpatialScale(operands),
          .half_pixel = attributes.String("coordinate_transformation_mode", usual) == "half_pixel",
          .average = attributes.String("mode", "avg") == "avg"};
}

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_REGIONS_H_
