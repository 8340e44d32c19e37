// The bodies of operators that are defined as functions. A body is a graph of its own with the
// call's attributes filled in. It has one input and one output for each of the call's; an omitted
// input is never read and an omitted output is null. Evaluate it, or inline it.
#ifndef FOLDC_COMPILER_IO_FUNCTIONS_H_
#define FOLDC_COMPILER_IO_FUNCTIONS_H_

#include <memory>

#include "compiler/ir/model.h"

namespace foldc {

// The function of `model` that `call` calls, or null.
const Function* FindFunction(const Model& model, const Node& call);

absl::StatusOr<std::unique_ptr<Graph>> LocalFunctionBody(const Function& function,
                                                         const Node& call);

// Refuses functions that call themselves, nest too deeply or expand to too many nodes.
absl::Status CheckFunctionCalls(const Model& model);

// Drops the functions that nothing calls.
void RemoveUnusedFunctions(Model& model);

// Whether ONNX defines the node's operator as a function.
bool HasSchemaFunction(const Node& call);

// Some bodies depend on the inputs' types: `input_types` has one for each input, or is empty to
// take the values' own. The body's nodes may be of a newer opset than the call. Declines if there
// is no body.
absl::StatusOr<std::unique_ptr<Graph>> SchemaFunctionBody(const Node& call,
                                                          absl::Span<const Type> input_types = {});

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_FUNCTIONS_H_
