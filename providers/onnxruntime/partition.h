// Which nodes of a graph foldc runs, and in which groups.
#ifndef FOLDC_PROVIDERS_ONNXRUNTIME_PARTITION_H_
#define FOLDC_PROVIDERS_ONNXRUNTIME_PARTITION_H_

#include <functional>
#include <string>
#include <vector>

#include "providers/onnxruntime/region_model.h"

namespace foldc::provider {

struct LeftNode {
  Ort::ConstNode node;
  std::string cause;
};

struct Partition {
  // No path leaves a region and comes back to it, so each can become one node.
  std::vector<std::vector<Ort::ConstNode>> regions;
  std::vector<LeftNode> left;
};

// What keeps a model from compiling. Throws Refused if it does not even load.
using Judge = std::function<std::vector<runtime::RefusedNode>(const runtime::ModelSource&)>;

// Unless ONNX Runtime `passes_captures`, a region gets no value that only its subgraphs read.
Partition PartitionGraph(Ort::ConstGraph graph, const Judge& judge, bool passes_captures);

}  // namespace foldc::provider

#endif  // FOLDC_PROVIDERS_ONNXRUNTIME_PARTITION_H_
