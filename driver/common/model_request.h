// What every command lets the user change in a model before anything else looks at it.
#ifndef FOLDC_DRIVER_COMMON_MODEL_REQUEST_H_
#define FOLDC_DRIVER_COMMON_MODEL_REQUEST_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/ir/graph.h"
#include "passes/optimize.h"

namespace foldc {

struct ModelRequest {
  // "x:1,3,224,224", "x=1x3x224x224" or, for a single input, "1,3,224,224". -1 keeps a dimension.
  std::vector<std::string> input_shapes;
  // "rate=16000", "axes=0,2" or "mask=FILE". These inputs become constants.
  std::vector<std::string> input_values;
  // Initializers that are also inputs become constants.
  bool freeze_initializers = false;
  // If any, the values that replace the model's outputs.
  std::vector<std::string> outputs;
  // "batch=4" pins a named dimension, and "length=1:128:512" bounds one that stays free.
  std::vector<std::string> dims;
};

// Reads the request against the inputs of the loaded `graph`.
absl::StatusOr<OptimizeOptions> ResolveRequest(const ModelRequest& request, const Graph& graph);

// The same where an input may have several shapes or values: the n-th belongs to set n.
absl::StatusOr<std::vector<OptimizeOptions>> ResolveShapeSets(const ModelRequest& request,
                                                              const Graph& graph);

// The files among arguments of the form NAME=FILE.
std::vector<std::string> FilesNamedIn(absl::Span<const std::string> arguments, const Graph& graph);

// "NAME=TEXT" or "NAME:TEXT", split. The name may hold either separator.
struct InputArgument {
  int input = 0;
  std::string_view text;
};
// The name may be left out if only one input has no default. An unknown one lists the real ones.
absl::StatusOr<InputArgument> SplitInputArgument(const Graph& graph, std::string_view argument);

// One of ModelRequest::input_shapes.
absl::StatusOr<InputShape> ParseInputShape(const Graph& graph, std::string_view argument);

// `port` with the sizes that `shapes` gives it.
Port PinnedPort(Port port, absl::Span<const InputShape> shapes);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_MODEL_REQUEST_H_
