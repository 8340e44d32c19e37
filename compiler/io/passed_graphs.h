#ifndef FOLDC_COMPILER_IO_PASSED_GRAPHS_H_
#define FOLDC_COMPILER_IO_PASSED_GRAPHS_H_

#include <string_view>
#include <vector>

#include "compiler/ir/graph.h"

namespace foldc {

// The graphs that a call passes to its function as attributes. What they read from around the call
// becomes further inputs of the function's body, which so stands alone.
class PassedGraphs {
 public:
  // `body` has one input for each of the call's.
  PassedGraphs(const Node& call, Graph& body);

  // Gives `node`, in the body, a copy of the call's attribute `reference` as its attribute `name`.
  void Give(std::string_view reference, Node& node, std::string_view name) const;

 private:
  const Node* call_;
  std::vector<Value*> captured_;
  std::vector<Value*> inputs_;
};

// What the inputs of the body of `call`'s function stand for.
std::vector<Value*> BodyInputs(const Node& call);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_PASSED_GRAPHS_H_
