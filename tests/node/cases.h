// ONNX's node tests: a model of one operator, with inputs and the outputs that they must give.
#ifndef FOLDC_TESTS_NODE_CASES_H_
#define FOLDC_TESTS_NODE_CASES_H_

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/ir/model.h"
#include "compiler/tensor/datum.h"

namespace foldc {

struct NodeCase {
  std::string name;
  std::string op;  // What it tests; also for the form that has the operator's body written out.
  Model model;
  std::vector<Datum> inputs;
  std::vector<Datum> outputs;
};

// The tests' folders, sorted.
std::vector<std::filesystem::path> ListCases(const std::filesystem::path& root);

absl::StatusOr<NodeCase> LoadCase(const std::filesystem::path& folder);

// Invalid unless each output is the expected one: exactly for integers and floats of a byte or
// less, and within ONNX's tolerance or foldc's own for other floats.
absl::Status CheckOutputs(const NodeCase& test, absl::Span<const Datum> outputs);

}  // namespace foldc

#endif  // FOLDC_TESTS_NODE_CASES_H_
