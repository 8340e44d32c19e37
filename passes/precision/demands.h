// Which readers magnify the rounding of what they read.
#ifndef FOLDC_PASSES_PRECISION_DEMANDS_H_
#define FOLDC_PASSES_PRECISION_DEMANDS_H_

#include <optional>

#include "passes/precision/ranges.h"

namespace foldc::precision {

// How far towards the inputs a demand for fp32 goes. Each reaches further than the one before.
enum class Reach : uint8_t {
  kNone,
  kCopies,        // Through what only selects.
  kLayer,         // Up to the result of a layer, whose own operands may be halves.
  kActivation,    // Through layers, up to an activation; from there like kLayer.
  kThroughLayer,  // Through activations too, up to a layer; from there like kActivation.
  kBounded,       // Through all that scales with its input.
};

struct Demand {
  Reach reach = Reach::kNone;
  std::string_view why;
};

// What the node asks of its input `index` for its own sake.
Demand DemandOn(const Node& node, int index, const Ranges& ranges);

// What is left, for the node's inputs, of a demand on its result.
Reach ReachThrough(const Node& node, Reach reach, const Ranges& ranges);

}  // namespace foldc::precision

#endif  // FOLDC_PASSES_PRECISION_DEMANDS_H_
