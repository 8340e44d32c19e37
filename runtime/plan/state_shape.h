// What may be carried, and the shape with which a carried input starts.
#ifndef FOLDC_RUNTIME_PLAN_STATE_SHAPE_H_
#define FOLDC_RUNTIME_PLAN_STATE_SHAPE_H_

#include <optional>

#include "runtime/plan/shapes.h"

namespace foldc::runtime {

// Fails unless `pair` can be added to `state`.
void CheckStatePair(const Plan& plan, const std::vector<StatePair>& state, const StatePair& pair);

// Sets `shapes[pair.input]`, given the shapes of the inputs that are not among `state`. A free axis
// that one of those shares has its size, as a batch does; any other that the run changes is empty.
void SetFirstShape(const Signature& signature, const std::vector<StatePair>& state,
                   const StatePair& pair, InputShapes& shapes);

// The first axis that starts empty.
std::optional<size_t> LengthAxis(const Signature& signature, const std::vector<StatePair>& state,
                                 const StatePair& pair);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_STATE_SHAPE_H_
