// Sequences and optionals.
#include <algorithm>
#include <array>
#include <numeric>

#include "compiler/ops/indexing.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

using Sequence = std::vector<Tensor>;

template <absl::Status (*kKernel)(Call&, const Sequence&)>
absl::Status OnSequence(Call& call) {
  if (!call.inputs()[0].is_sequence()) return Invalid("input 0 is not a sequence");
  return kKernel(call, call.inputs()[0].sequence());
}

// Copying a list costs as much as writing a few elements for each entry.
absl::Status ReturnSequence(Call& call, Sequence sequence) {
  FOLDC_RETURN_IF_ERROR(call.Spend(16 * static_cast<double>(sequence.size())));
  return call.Return(Datum(std::move(sequence)));
}

absl::Status SequenceConstruct(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(Sequence sequence, call.Tensors(0, call.node().num_inputs()));
  return ReturnSequence(call, std::move(sequence));
}

absl::Status SequenceLength(Call& call, const Sequence& sequence) {
  return call.Return(Tensor::Scalar<int64_t>(std::ssize(sequence)));
}

absl::Status SequenceAt(Call& call, const Sequence& sequence) {
  FOLDC_ASSIGN_OR_RETURN(int64_t position, call.KnownInt(1));
  FOLDC_ASSIGN_OR_RETURN(position, NormalizeIndex(position, std::ssize(sequence)));
  return call.Return(sequence[position]);
}

absl::Status SequenceInsert(Call& call, const Sequence& sequence) {
  FOLDC_ASSIGN_OR_RETURN(const Tensor* tensor, call.KnownTensor(1));
  FOLDC_ASSIGN_OR_RETURN(int64_t position, call.has(2) ? call.KnownInt(2) : std::ssize(sequence));
  if (position != std::ssize(sequence)) {
    FOLDC_ASSIGN_OR_RETURN(position, NormalizeIndex(position, std::ssize(sequence)));
  }
  Sequence longer = sequence;
  longer.insert(longer.begin() + position, *tensor);
  return ReturnSequence(call, std::move(longer));
}

absl::Status SequenceErase(Call& call, const Sequence& sequence) {
  FOLDC_ASSIGN_OR_RETURN(int64_t position, call.has(1) ? call.KnownInt(1) : -1);
  FOLDC_ASSIGN_OR_RETURN(position, NormalizeIndex(position, std::ssize(sequence)));
  Sequence shorter = sequence;
  shorter.erase(shorter.begin() + position);
  return ReturnSequence(call, std::move(shorter));
}

absl::Status ConcatFromSequence(Call& call, const Sequence& sequence) {
  const int64_t axis = call.attributes().Int("axis", 0);
  const bool stacks = call.attributes().Int("new_axis", 0) != 0;
  return call.ReturnOr(stacks ? Stack(call, sequence, axis) : Concatenate(call, sequence, axis));
}

absl::StatusOr<Ints> PieceSizes(Call& call, int64_t total) {
  FOLDC_ASSIGN_OR_RETURN(Ints sizes, call.has(1) ? call.KnownInts(1) : Ints{1});
  if (call.rank(1) <= 0 && sizes[0] > 0) {
    const int64_t size = std::min(sizes[0], std::max<int64_t>(total, 1));
    FOLDC_RETURN_IF_ERROR(call.Spend(100 * static_cast<double>(CeilDiv(total, size))));
    sizes.assign(total / size, size);
    if (total % size != 0) sizes.push_back(total % size);
  }
  int64_t left = total;
  for (const int64_t size : sizes) left = size < 0 || size > left ? -1 : left - size;
  if (left != 0)
    return Invalid("sizes ", ShapeText(sizes), " do not split an axis of size ", total);
  return sizes;
}

absl::Status SplitToSequence(Call& call) {
  const Tensor& input = call.input(0);
  FOLDC_ASSIGN_OR_RETURN(const int axis, call.Axis(0));
  FOLDC_ASSIGN_OR_RETURN(const Ints sizes, PieceSizes(call, input.dim(axis)));
  const bool squeezes = !call.has(1) && call.attributes().Int("keepdims", 1) == 0;
  Sequence pieces;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    FOLDC_ASSIGN_OR_RETURN(const Tensor piece, SliceAlong(call, input, axis, start, size));
    pieces.push_back(squeezes ? piece.Reshaped(WithoutAxis(piece.shape(), axis)) : piece);
    start += size;
  }
  return ReturnSequence(call, std::move(pieces));
}

absl::Status Optional(Call& call) { return call.Return(call.has(0) ? call.inputs()[0] : Datum()); }

absl::Status OptionalHasElement(Call& call) {
  return call.Return(
      MakeScalar(DType::kBool, call.has(0) && !call.inputs()[0].is_nothing() ? 1 : 0));
}

absl::Status OptionalGetElement(Call& call) {
  if (call.inputs()[0].is_nothing()) return Invalid("its optional is empty");
  return call.Return(call.inputs()[0]);
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"ConcatFromSequence", 1, OnSequence<ConcatFromSequence>, kAnyData},
    {"Optional", 0, Optional, kAnyData},
    {"OptionalGetElement", 1, OptionalGetElement, kAnyData},
    {"OptionalHasElement", 0, OptionalHasElement, kAnyData},
    {"SequenceAt", 2, OnSequence<SequenceAt>, kAnyData},
    {"SequenceConstruct", 1, SequenceConstruct, kAnyTensors},
    {"SequenceEmpty", 0, SequenceConstruct, kAnyTensors},
    {"SequenceErase", 1, OnSequence<SequenceErase>, kAnyData},
    {"SequenceInsert", 2, OnSequence<SequenceInsert>, kAnyData},
    {"SequenceLength", 1, OnSequence<SequenceLength>, kAnyData},
    {"SplitToSequence", 1, SplitToSequence, kAnyTensors},
});

}  // namespace

Kernels SequenceKernels() { return kKernels; }

}  // namespace foldc
