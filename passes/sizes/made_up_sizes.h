#ifndef FOLDC_PASSES_SIZES_MADE_UP_SIZES_H_
#define FOLDC_PASSES_SIZES_MADE_UP_SIZES_H_

#include <array>
#include <optional>
#include <vector>

#include "compiler/ir/graph.h"

namespace foldc {

// For the open dimensions that nothing decides: an input's first, and the others.
struct TrialSizes {
  int64_t first;
  int64_t other;
};
// To be tried in turn, until the model takes them.
inline constexpr auto kTrialSizes =
    std::to_array<TrialSizes>({{2, 32}, {1, 64}, {3, 5}, {1, 512}, {2, 512}, {1, 224}, {1, 1}});

// A shape for each input of a graph whose types are inferred. `given` is empty, or has one entry
// for each input, in which -1 is an open size. Open sizes follow from the weights and the other
// inputs that they meet, and from names such as "past + sequence".
std::vector<Shape> MakeUpShapes(const Graph& graph, absl::Span<const std::optional<Shape>> given,
                                const TrialSizes& sizes);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIZES_MADE_UP_SIZES_H_
