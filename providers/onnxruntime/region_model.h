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

// Weights are not copied, so it is valid only as long as the graph is. Each node, and all in its
// subgraphs, are named by its position in `nodes`.
class RegionModel {
 public:
  RegionModel(Ort::ConstGraph graph, const std::vector<Ort::ConstNode>& nodes,
              const std::vector<Ort::ConstValueInfo>& outputs);

  runtime::ModelSource source() const { return {.pieces = {proto_}, .data = data_}; }

 private:
  std::string proto_;
  std::vector<std::string_view> data_;
};

}  // namespace foldc::provider

#endif  // FOLDC_PROVIDERS_ONNXRUNTIME_REGION_MODEL_H_
