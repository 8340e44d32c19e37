// Some nodes of ONNX Runtime's graph, as an ONNX model.
#ifndef FOLDC_PROVIDERS_ONNXRUNTIME_REGION_MODEL_H_
#define FOLDC_PROVIDERS_ONNXRUNTIME_REGION_MODEL_H_

#include <onnxruntime_cxx_api.h>

#include <optional>
#include <string>
#include <vector>

#include "runtime/library/compiler.h"

namespace foldc::provider {

// What the node reads, its subgraphs included, without omitted inputs.
std::vector<Ort::ConstValueInfo> ValuesReadBy(Ort::ConstNode node);

// Nothing for what is no tensor, or has no known element type.
std::optional<Ort::ConstTensorTypeAndShapeInfo> TensorTypeOf(Ort::ConstValueInfo value);

// Why a RegionModel cannot hold the node; empty if it can.
std::string WhyUnwritable(Ort::ConstNode node);

// An input that has an initializer. Old exporters list every weight so, and even a Slice's bounds.
struct DefaultInput {
  // Whether a call gives it the initializer's value.
  bool IsAtDefault(Ort::ConstValue given) const;

  std::string name;
  std::vector<int64_t> shape;
  uint64_t checksum = 0;
  std::string declaration;  // A ValueInfoProto.
};

// Each node, and all in its subgraphs, are named by its position in `nodes`.
class RegionModel {
 public:
  RegionModel(Ort::ConstGraph graph, const std::vector<Ort::ConstNode>& nodes,
              const std::vector<Ort::ConstValueInfo>& outputs);

  const std::vector<DefaultInput>& defaults() const { return defaults_; }

  // With a constant for each of the defaults, or an input where its value is null. The result is
  // valid until the next call, and as long as the values are.
  runtime::ModelSource SourceWith(const std::vector<Ort::ConstValue>& values);
  runtime::ModelSource SourceAtDefaults() { return SourceWith(initializers_); }

  // Weights are not copied unless this is called. Then SourceWith outlasts the graph.
  void KeepWeights();

 private:
  std::string model_fields_;  // But for its graph.
  std::string graph_fields_;  // But for the defaults.
  std::vector<std::string_view> data_;
  std::vector<char> kept_data_;
  std::vector<DefaultInput> defaults_;
  std::vector<Ort::ConstValue> initializers_;  // Of the defaults.
  std::string proto_;
};

}  // namespace foldc::provider

#endif  // FOLDC_PROVIDERS_ONNXRUNTIME_REGION_MODEL_H_
