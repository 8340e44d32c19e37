#include "codegen/ops/sizes.h"

#include <array>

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

absl::Status ReadSizes(StageBuilder& builder) {
  const std::optional<Dims>& late = builder.node().output()->type().elements;
  if (!late) return Declined("the number of its sizes is not known");
  // The host reads row-major memory, which a copy is sure to be.
  const FieldId copy = builder.Pin(builder.Temporary(DType::kInt64, builder.shape(0)));
  builder.Map(copy, [&](const Exprs& index) { return builder.In(0, index); });
  builder.Add({.work = Flow{.kind = Flow::Kind::kReadSizes, .read = copy, .late = *late}});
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
