#ifndef FOLDC_COMPILER_REWRITE_CONSTANT_STORE_H_
#define FOLDC_COMPILER_REWRITE_CONSTANT_STORE_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "compiler/ir/graph.h"

namespace foldc {

// Makes, compares and frees the constants of one run of passes, keeping few of them resident.
class ConstantStore {
 public:
  // With an empty `spill_folder` every new constant stays in memory.
  explicit ConstantStore(std::string spill_folder) : spill_folder_(std::move(spill_folder)) {}

  Value* Add(Graph& graph, std::string name, Tensor tensor);
  // `constant` must be unused.
  void Drop(Value& constant);
  // See Rewriter::FirstIdentical.
  Value* FirstIdentical(Value* constant);

  // Gives back the pages of a large mapped or deferred constant after it may have been read.
  static void Rest(const Value& value);

 private:
  std::string spill_folder_;
  absl::flat_hash_map<const Value*, size_t> resident_;  // Large new constants and their sizes.
  size_t resident_bytes_ = 0;
  absl::flat_hash_map<size_t, std::vector<Value*>> by_hash_;
  absl::flat_hash_set<const Value*> firsts_;  // Those in `by_hash_`.
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_REWRITE_CONSTANT_STORE_H_
