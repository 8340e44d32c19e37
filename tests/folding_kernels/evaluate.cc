#include "tests/folding_kernels/evaluate.h"

#include "compiler/base/status.h"
#include "compiler/tensor/elements.h"

namespace foldc {

absl::StatusOr<Tensor> Apply(const std::string& op, const std::vector<Tensor>& inputs,
                             Attributes attributes, const EvaluationLimits& limits) {
  Graph graph;
  for (size_t i = 0; i < inputs.size(); ++i) graph.AddInput({});
  Node& node = graph.AddNode({.type = op, .opset = 21}, graph.inputs());
  node.mutable_attributes() = std::move(attributes);
  node.AddOutput("y");
  FOLDC_ASSIGN_OR_RETURN(
      const std::vector<Datum> outputs,
      EvaluateNode(node, std::vector<Datum>(inputs.begin(), inputs.end()), limits));
  return outputs[0].tensor();
}

int64_t Draw(std::mt19937& random, int64_t low, int64_t high) {
  return std::uniform_int_distribution<int64_t>(low, high)(random);
}

Tensor RandomBits(std::mt19937& random, DType type, const Shape& shape) {
  if (type == DType::kString) {
    std::vector<std::string> words(Count(shape));
    for (std::string& word : words) word = std::to_string(random());
    return Tensor::OfStrings(shape, words);
  }
  std::string bytes(PayloadBytes(type, Count(shape)) + 1, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return {type, shape, Bytes::Copy(bytes.data(), bytes.size()).Slice(1, bytes.size() - 1)};
}

Tensor RandomEighths(std::mt19937& random, const Shape& shape) {
  std::vector<double> values(Count(shape));
  for (double& value : values) value = static_cast<double>(Draw(random, -16, 16)) / 8;
  return TensorOfDoubles(DType::kFloat32, shape, values);
}

Ints IndexOf(int64_t position, IntSpan shape) {
  Ints index = DenseStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index[axis] = position / index[axis] % shape[axis];
  return index;
}

}  // namespace foldc
