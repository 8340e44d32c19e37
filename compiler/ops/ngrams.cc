#include "compiler/ops/ngrams.h"

#include <algorithm>

#include "compiler/base/status.h"

namespace foldc {

absl::StatusOr<NgramsView> ReadNgrams(const Operands& operands, int64_t pool_size) {
  const Attributes& attributes = operands.attributes();
  Ints starts = attributes.IntList("ngram_counts");
  starts.push_back(pool_size);
  const Ints columns = attributes.IntList("ngram_indexes");
  const auto misfit = [] {
    return Invalid("its n-grams, their indexes and their weights do not fit");
  };
  if (columns.empty() || std::ranges::min(columns) < 0 || std::ranges::max(columns) >= INT32_MAX ||
      starts[0] < 0 || !std::ranges::is_sorted(starts)) {
    return misfit();
  }
  NgramsView view{.width = std::ranges::max(columns) + 1,
                  .most_skipped = attributes.Int("max_skip_count", 0)};
  auto column = columns.begin();
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const int64_t count = (starts[length] - starts[length - 1]) / length;
    if (count > columns.end() - column) return misfit();
    if (count > 0 && length >= attributes.Int("min_gram_length", 1) &&
        length <= attributes.Int("max_gram_length", 0)) {
      view.groups.push_back({length, starts[length - 1], Ints(column, column + count)});
    }
    column += count;
  }
  if (const auto* weights = attributes.Find<std::vector<float>>("weights")) {
    if (std::ssize(*weights) != view.width) return misfit();
    view.weights = *weights;
  }
  const std::string_view mode = attributes.String("mode", "TF");
  if (mode != "TF") view.mode = mode == "IDF" ? NgramsView::Mode::kIdf : NgramsView::Mode::kTfIdf;
  return view;
}

}  // namespace foldc
