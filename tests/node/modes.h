// The ways to put a node test through foldc. Each passes, declines, or is invalid: wrong.
#ifndef FOLDC_TESTS_NODE_MODES_H_
#define FOLDC_TESTS_NODE_MODES_H_

#include "tests/node/cases.h"

namespace foldc {

absl::Status Evaluate(const NodeCase& test);

// With all inputs constant, optimising must leave no node.
absl::Status Fold(const NodeCase& test);

// These two make constants of the inputs that decide shapes or axes. Compiling needs no device.
absl::Status Compile(const NodeCase& test);
// Runs the tests side by side in one model, since each OpenCL program takes long to build.
std::vector<absl::Status> RunOnDevice(absl::Span<const NodeCase> tests);

}  // namespace foldc

#endif  // FOLDC_TESTS_NODE_MODES_H_
