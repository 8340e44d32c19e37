#ifndef FOLDC_COMPILER_OPS_CONTROL_FLOW_H_
#define FOLDC_COMPILER_OPS_CONTROL_FLOW_H_

#include <vector>

#include "compiler/ops/operands.h"

namespace foldc {

// Loop's inputs are a trip count, a condition and the carried values. Its body takes the iteration,
// the condition and those, and gives the condition, those and the values that are stacked.
struct LoopView {
  const Graph* body = nullptr;
  int num_carried = 0;
  int num_stacked = 0;
};
absl::StatusOr<LoopView> ReadLoop(const Node& node);

struct ScanAxis {
  int64_t axis = 0;  // Of an output, this may be negative.
  bool reversed = false;
};

// Scan from opset 9 on. Its inputs and outputs, and its body's, start with the carried values.
struct ScanView {
  const Graph* body = nullptr;
  int num_carried = 0;
  std::vector<ScanAxis> inputs;
  std::vector<ScanAxis> outputs;
  Dim length;
};
absl::StatusOr<ScanView> ReadScan(const Operands& operands);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_CONTROL_FLOW_H_
