// The ways to put a node test through foldc. Each passes, declines, or is invalid: wrong.
#ifndef FOLDC_TESTS_NODE_MODES_H_
#define FOLDC_TESTS_NODE_MODES_H_

#include "tests/node/cases.h"

namespace foldc {

absl::Status Evaluate(const NodeCase& test);

// With all inputs constant, optimising must leave no node.
absl::Status Fold(const NodeCase& test);

// With the shapes of the test's inputs, and none of their values. Compiling needs no device.
absl::Status CompileAsItIs(const NodeCase& test);
// Where that declines, these two make constants of the inputs that decide shapes or axes.
absl::Status Compile(const NodeCase& test);
// Runs the tests side by side in one model, since each OpenCL program takes long to build.
std::vector<absl::Status> RunOnDevice(absl::Span<const NodeCase> tests);

}  // namespace foldc

#endif  // FOLDC_TESTS_NODE_MODES_H_
