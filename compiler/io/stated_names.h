#ifndef FOLDC_COMPILER_IO_STATED_NAMES_H_
#define FOLDC_COMPILER_IO_STATED_NAMES_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "compiler/ir/graph.h"

namespace foldc {

// What the file's value_info says of it, if anything.
Type DeclaredType(const Value& value);

// The names of sizes that a saved model's value_info gets. ONNX Runtime fuses a residual sum and
// its norm once names show that the shapes agree, and on a CPU that kernel takes up to five times
// as long as the two. So a model with such a norm gets only the names that its file had.
class StatedNames {
 public:
  explicit StatedNames(const Graph& graph);

  Type TypeOf(const Value& value) const;

 private:
  void Note(const Type& declared, const Type& inferred);

  bool adds_names_;
  // What each of the file's names stands for; unknown if that is not one size everywhere.
  absl::flat_hash_map<std::string, Dim> meanings_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_STATED_NAMES_H_
