#include "codegen/ops/sizes.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "passes/simplify/match.h"

namespace foldc {
namespace {

// An index has 32 bits, and the end of a slice may take more.
Expr ValueOfSize(const Dim& size) {
  const Expr index = size;
  const int64_t constant = ConstantTerm(index);
  if (index->is_constant() || std::abs(constant) < kPastAnyEnd)
    return Convert(index, DType::kInt64);
  return Add(Convert(index - constant, DType::kInt64), constant);
}

// What no element of a signed integer or a bool exceeds. Unknown if nothing says.
Dim GreatestElement(const Value& value, int steps = 12) {
  if (value.dtype() == DType::kBool) return 1;
  const Dims known = KnownElements(value).value_or(Dims(1));
  if (std::ranges::none_of(known, &Dim::is_unknown))
    return std::accumulate(known.begin(), known.end(), Dim(0), Dim::Max);
  const Node* node = value.producer();
  const bool is_signed = value.dtype() == DType::kInt32 || value.dtype() == DType::kInt64;
  if (node == nullptr || !is_signed || steps == 0) return {};
  const Value* source = node->input(node->Is("Clip") ? 2 : 0);
  if (source == nullptr || BitsOf(source->dtype()) > BitsOf(value.dtype())) return {};
  if (node->Is("Min")) {
    const Dim first = GreatestElement(*source, steps / 2);
    const Dim last = GreatestElement(*node->inputs().back(), steps / 2);
    return first.is_unknown() ? last : last.is_unknown() ? first : Dim::Min(first, last);
  }
  if (node->Is("ReduceSum") && source->type().dims && GreatestElement(*source, steps - 1).Is(1))
    return Count(*source->type().dims);
  const bool selects = IsAnyOf(*node, "Cast Clip Flatten Gather Reshape Slice Squeeze Unsqueeze");
  return selects ? GreatestElement(*source, steps - 1) : Dim();
}

absl::Status ReadSizes(StageBuilder& builder) {
  const std::optional<Dims>& late = builder.node().output()->type().elements;
  if (!late) return Declined("the number of its sizes is not known");
  // The host reads row-major memory, which a copy is sure to be.
  const FieldId copy = builder.Pin(builder.Temporary(DType::kInt64, builder.shape(0)));
  builder.Map(copy, [&](const Exprs& index) { return builder.In(0, index); });
  builder.Add({.work = Flow{.kind = Flow::Kind::kReadSizes, .read = copy, .late = *late}});
  // It always holds, and tells the scheduler how much to allow for.
  if (const Dim bound = GreatestElement(*builder.node().input(0)); !bound.is_unknown()) {
    for (const Dim& size : *late)
      builder.RequireAtLeast(bound, size, "it has {} places for {} elements");
  }
  StoreSizes(builder);
  return absl::OkStatus();
}

absl::Status Range(StageBuilder& builder) {
  builder.Map(builder.output(), [&](const Exprs& index) {
    return Add(builder.Broadcast(0, {}), Multiply(builder.Broadcast(2, {}), index[0]));
  });
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({
    {"Range", Range},
    {"foldc.ReadSizes", ReadSizes},
});

}  // namespace

void StoreSizes(StageBuilder& builder) {
  for (int output = 0; output < builder.node().num_outputs(); ++output) {
    const Dims& sizes = *builder.node().output(output)->type().elements;
    builder.Map(builder.output(output), [&](const Exprs& index) {
      const Expr position = Flatten(index, builder.output_shape(output));
      Expr value = ValueOfSize(sizes.back());
      for (auto i = std::ssize(sizes) - 2; i >= 0; --i)
        value = Select(Below(position, i + 1), ValueOfSize(sizes[i]), value);
      return value;
    });
  }
}

absl::Span<const OpStages> SizeOps() { return kOps; }

}  // namespace foldc
