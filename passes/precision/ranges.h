// The forward half of the analysis: which values may lie beyond the range of a half, or hold more
// digits than it has.
#ifndef FOLDC_PASSES_PRECISION_RANGES_H_
#define FOLDC_PASSES_PRECISION_RANGES_H_

#include "absl/container/flat_hash_map.h"
#include "passes/precision/plan.h"

namespace foldc::precision {

// Inputs and the results of trained layers count as being of ordinary size.
struct Range {
  // Why the value is not safe in a half; none if it is.
  const Reason& hazard() const { return scaled.empty() ? suspect : scaled; }

  // The constant factors since the last layer, and why that is too far from 1. Only an opposite
  // factor or a bounded operator ends that.
  double gain = 1;
  Reason scaled;
  // It is of unknown size, as a sum is. A layer and its activation end that too, since they were
  // trained on whatever size it has.
  Reason suspect;
  bool suspect_met_layer = false;

  // A very small factor was taken to bring a large input to an ordinary size.
  bool was_shrunk = false;

  bool is_raw = false;  // No activation lies between the inputs and it.
  bool is_past_layer = false;
  bool mixes_many = false;    // A layer on its way reads more channels than a picture has.
  bool is_statistic = false;  // Made of reductions alone.
  bool is_inverse = false;    // Of a statistic: multiplying by it normalises.
};

struct Ranges {
  Range Of(const Value* value) const {
    const auto found = by_value.find(value);
    return found == by_value.end() ? Range() : found->second;
  }

  absl::flat_hash_map<const Value*, Range> by_value;
  // Nodes whose constants suggest that what they read is not of ordinary size, or do not fit.
  std::vector<Reason> odd_constants;
  // Nodes that scale up what was shrunk, which shows that it was tiny all the way.
  std::vector<Reason> restorations;
};
Ranges FindRanges(const Graph& graph);

}  // namespace foldc::precision

#endif  // FOLDC_PASSES_PRECISION_RANGES_H_
