// What is known of loops ahead of time.
#ifndef FOLDC_COMPILER_INFER_CONTROL_FLOW_H_
#define FOLDC_COMPILER_INFER_CONTROL_FLOW_H_

#include <optional>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "compiler/ir/graph.h"

namespace foldc {

// How often a Loop's body runs. Unknown if the data decides that.
Dim Trips(const Node& loop);
// The same, if it is a number.
std::optional<int64_t> TripCount(const Node& loop);

// The symbols that are there before a node with subgraphs runs. One that is made inside may stand
// for another size in each turn.
class OuterSizes {
 public:
  explicit OuterSizes(const Node& node);

  bool Decide(const Dim& size) const;

 private:
  void Add(const Type& type);

  absl::flat_hash_set<std::string> keys_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_INFER_CONTROL_FLOW_H_
