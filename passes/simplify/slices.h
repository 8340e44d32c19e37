#ifndef FOLDC_PASSES_SIMPLIFY_SLICES_H_
#define FOLDC_PASSES_SIMPLIFY_SLICES_H_

#include <cstdint>
#include <optional>

#include "compiler/ir/graph.h"

namespace foldc {

// The positions [begin, end) of one axis, and all of the others.
struct Stretch {
  int axis = 0;
  int64_t begin = 0;
  int64_t end = 0;
};

// What `node` takes of its input, if it is a Slice of one stretch that is not empty.
std::optional<Stretch> StretchOf(const Node& node);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_SLICES_H_
