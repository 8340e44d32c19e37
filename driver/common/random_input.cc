#include "driver/common/random_input.h"

#include <algorithm>
#include <random>

#include "absl/strings/match.h"
#include "compiler/base/status.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

bool KeepsValues(const Node& node) {
  static constexpr std::string_view kOps[] = {"Cast",     "Expand",    "Flatten",
                                              "Identity", "Reshape",   "Slice",
                                              "Squeeze",  "Transpose", "Unsqueeze"};
  return std::ranges::any_of(kOps, [&](std::string_view op) { return node.Is(op); });
}

constexpr int kDeepest = 8;

// Whether `value` is the limit or the first condition of a Loop.
bool StartsLoop(const Value& value, int depth = 0) {
  return std::ranges::any_of(value.uses(), [&](const Use& use) {
    if (use.node->Is("Loop")) return use.index < 2;
    return use.index == 0 && depth < kDeepest && KeepsValues(*use.node) &&
           use.node->output() != nullptr && StartsLoop(*use.node->output(), depth + 1);
  });
}

// The size of the smallest axis that Gather indexes with `value`; 0 if there is none.
int64_t IndexedRows(const Value& value, int depth = 0) {
  int64_t smallest = 0;
  for (const auto& [node, index] : value.uses()) {
    int64_t rows = 0;
    if (node->Is("Gather") && index == 1) {
      rows = node->input(0)->type().dim(node->attributes().Int("axis", 0)).number();
    } else if (index == 0 && depth < kDeepest && KeepsValues(*node) && node->output() != nullptr) {
      rows = IndexedRows(*node->output(), depth + 1);
    }
    if (rows > 0 && (smallest == 0 || rows < smallest)) smallest = rows;
  }
  return smallest;
}

}  // namespace

absl::StatusOr<Tensor> RandomInput(const Value& input, const Shape& shape, uint64_t seed) {
  const DType type = input.dtype();
  if (type == DType::kString) {
    FOLDC_ASSIGN_OR_RETURN(Tensor words, Tensor::Allocate(type, shape));
    std::mt19937_64 digits(seed);
    for (std::string& word : words.mutable_strings()) word = absl::StrCat(digits() % 10);
    return words;
  }
  if (!input.type().is_tensor() || !IsNumeric(type)) {
    return Declined("foldc makes up no values for input ", Quoted(input.name()), ", which is ",
                    input.type().ToString());
  }
  // A loop that never runs would be neither checked nor timed.
  constexpr double kTrips = 3;
  if (CheckedCount(shape) == 1 && StartsLoop(input))
    return MakeScalar(type, kTrips).Reshaped(shape);
  const bool is_mask = absl::StrContainsIgnoreCase(input.name(), "mask");
  const int64_t row = shape.empty() ? 1 : shape.back();
  int64_t bound = IndexedRows(input);
  if (bound == 0)
    bound = IsInteger(type) && BitsOf(type) == 8 ? static_cast<int64_t>(HighestOf(type)) + 1 : 2;

  std::mt19937_64 generator(seed);
  std::normal_distribution<float> normal;
  FOLDC_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kFloat32, shape));
  int64_t index = 0;
  for (float& value : tensor.mutable_values<float>()) {
    if (is_mask) {
      value = index++ % row < row - (row / 4) ? 1 : 0;
    } else {
      value = IsFloat(type) ? normal(generator)
                            : static_cast<float>(generator() % std::min<int64_t>(bound, 1 << 24));
    }
  }
  return Cast(tensor, type);
}

}  // namespace foldc
