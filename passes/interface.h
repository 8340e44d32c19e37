// A model's inputs and outputs: changing them as the user asks, and declaring what is inferred.
#ifndef FOLDC_PASSES_INTERFACE_H_
#define FOLDC_PASSES_INTERFACE_H_

#include <string>
#include <vector>

#include "passes/optimize.h"

namespace foldc {

// Cuts the graph, pins shapes and turns inputs into constants. Returns the names of the inputs that
// were frozen at their defaults.
absl::StatusOr<std::vector<std::string>> ChangeInterface(Model& model,
                                                         const OptimizeOptions& options);

// Completes and corrects the declared types of outputs. Named dimensions stay, unless the inputs
// have changed: `is_stale`.
void DeclareOutputs(Graph& graph, bool is_stale);

}  // namespace foldc

#endif  // FOLDC_PASSES_INTERFACE_H_
