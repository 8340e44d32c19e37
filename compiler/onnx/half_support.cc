#include "compiler/onnx/half_support.h"

#include <algorithm>
#include <set>

#include "compiler/onnx/schemas.h"
#include "onnx/defs/schema.h"

namespace foldc {
namespace {

using Parameter = onnx::OpSchema::FormalParameter;

// The last parameter may stand for many.
const Parameter& At(const std::vector<Parameter>& parameters, size_t index) {
  return parameters[std::min(index, parameters.size() - 1)];
}

bool TakesHalves(const Parameter& parameter) {
  return std::ranges::any_of(parameter.GetTypes(),
                             [](const std::string* type) { return *type == "tensor(float16)"; });
}

}  // namespace

std::vector<int> InputsToHalve(const Node& node) {
  const onnx::OpSchema* schema = FindSchema(node.op());
  if (schema == nullptr || schema->inputs().empty() || schema->outputs().empty()) return {};
  std::vector<int> inputs;
  std::set<std::string> halved;
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (node.input(i) == nullptr) continue;
    // Inputs of one type variable change together, which one of unknown type might prevent.
    if (node.input(i)->dtype() == DType::kUndefined) return {};
    const Parameter& parameter = At(schema->inputs(), i);
    if (node.input(i)->dtype() != DType::kFloat32 || !TakesHalves(parameter)) continue;
    inputs.push_back(i);
    halved.insert(parameter.GetTypeStr());
  }
  for (const Value* output : node.outputs()) {
    if (output == nullptr) continue;
    const bool follows =
        halved.contains(At(schema->outputs(), output->output_index()).GetTypeStr());
    if (output->dtype() == DType::kUndefined || follows != (output->dtype() == DType::kFloat32)) {
      return {};
    }
  }
  return inputs;
}

}  // namespace foldc
