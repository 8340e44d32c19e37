// A model's inputs and outputs: changing them as the user asks, and declaring what is inferred.
#ifndef FOLDC_PASSES_INTERFACE_H_
#define FOLDC_PASSES_INTERFACE_H_

#include <string>
#include <vector>

#include "passes/optimize.h"

namespace foldc {

// The model's name for a free axis of an input, or else one such as "images[2]". Empty for a
// number.
std::string AxisName(const Port& input, int axis);

// Cuts the graph, pins shapes and turns inputs into constants. Returns the names of the inputs that
// were frozen at their defaults.
absl::StatusOr<std::vector<std::string>> ChangeInterface(Model& model,
                                                         const OptimizeOptions& options);

// Those that no output needs, without a record.
void EraseUnusedNodes(Graph& graph);

enum class Declaring : uint8_t {
  kRanks,
  kMissingSizes,  // And wrong ones.
  kAllSizes,      // Numbers replace names too.
};

// Completes and corrects the declared types of outputs.
void DeclareOutputs(Graph& graph, Declaring declaring);

}  // namespace foldc

#endif  // FOLDC_PASSES_INTERFACE_H_
