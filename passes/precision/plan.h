// Decides, from the graph, which float values may be held as halves. Code generation and the
// converter of models both follow it.
#ifndef FOLDC_PASSES_PRECISION_PLAN_H_
#define FOLDC_PASSES_PRECISION_PLAN_H_

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "compiler/ir/graph.h"

namespace foldc {

// Nodes of the loaded model that must compute in fp32, by their place in Model::origins.
struct Fp32Nodes {
  // By the user. What they read and what is copied from their results stays fp32 too.
  std::set<int32_t> named;
  // By trials, each with its reason.
  std::map<int32_t, std::string> measured;
};

namespace precision {

struct Reason {
  bool empty() const { return node == nullptr; }

  std::string_view why;        // "a logarithm"; may point into Fp32Nodes.
  const Node* node = nullptr;  // Where that is.
};

}  // namespace precision

struct PrecisionPlan {
  // Of a float that a node computes.
  bool MayBeHalf(const Value& value) const { return !kept.contains(&value); }
  // Whether the node must see its inputs, weights included, in fp32. Where a product's result is
  // kept and this does not hold, it multiplies halves and sums in fp32.
  bool ReadsFloats(const Node& node) const { return exact.contains(&node); }

  absl::flat_hash_map<const Value*, precision::Reason> kept;
  absl::flat_hash_map<const Node*, precision::Reason> exact;
};

// Covers subgraphs, and needs types but no sizes.
PrecisionPlan PlanPrecision(const Graph& graph, const Fp32Nodes& wanted);

// The nodes that cause values to stay fp32, each with what it keeps, in the graph's order.
struct Fp32Cause {
  std::string why;
  std::string op;
  std::vector<int32_t> origins;
  std::vector<std::string> values;
  int products = 0;  // That multiply in fp32.
};
struct PrecisionAccount {
  int half_values = 0;
  int kept_values = 0;
  std::vector<Fp32Cause> causes;
};
PrecisionAccount AccountOf(const Graph& graph, const PrecisionPlan& plan);

}  // namespace foldc

#endif  // FOLDC_PASSES_PRECISION_PLAN_H_
