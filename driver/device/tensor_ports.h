// Kernels take and give only tensors. Once a feed says what a model's sequences and optionals hold,
// each of their tensors can be a port of its own.
#ifndef FOLDC_DRIVER_DEVICE_TENSOR_PORTS_H_
#define FOLDC_DRIVER_DEVICE_TENSOR_PORTS_H_

#include <vector>

#include "driver/device/job.h"

namespace foldc {

// The item of a sequence "x" is "x[0]".
Feed TensorsOf(const Feed& feed);

// A copy of `model` that takes TensorsOf(feed). Its sequences and optionals are pinned to `feed`.
Model WithTensorInputs(const Model& model, const Feed& feed);

class TensorOutputs {
 public:
  // Makes a lowered graph give the items of each sequence and optional that it builds.
  explicit TensorOutputs(Graph& graph);

  // As they were.
  const std::vector<Port>& ports() const { return ports_; }
  // From the graph's outputs, one for each of those.
  std::vector<Datum> Joined(absl::Span<const Datum> tensors) const;
  size_t num_tensors() const;

 private:
  struct Group {
    size_t count = 1;
    bool is_sequence = false;
  };

  std::vector<Port> ports_;
  std::vector<Group> groups_;
};

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_TENSOR_PORTS_H_
