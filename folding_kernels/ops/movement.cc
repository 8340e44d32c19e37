// Operators that rearrange elements by a rule.
#include "compiler/ops/movement.h"

#include <algorithm>
#include <array>

#include "compiler/ops/settings.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

absl::Status Transpose(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const Ints permutation, ReadTranspose(call));
  return call.ReturnOr(Transposed(call, call.input(0), permutation));
}

absl::Status Slice(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const SliceView slice, ReadSlice(call));
  StridedView view{.shape = FixedShape(slice.output),
                   .strides = DenseStrides(call.input(0).shape())};
  for (size_t axis = 0; axis < slice.steps.size(); ++axis) {
    view.offset += slice.starts[axis].Fixed() * view.strides[axis];
    view.strides[axis] *= slice.steps[axis];
  }
  return call.ReturnOr(CopyView(call, call.input(0), view));
}

absl::Status Split(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const SplitView split, ReadSplit(call));
  int64_t start = 0;
  for (int i = 0; i < std::ssize(split.sizes); ++i) {
    FOLDC_RETURN_IF_ERROR(call.ReturnOr(
        SliceAlong(call, call.input(0), split.axis, start, split.sizes[i].Fixed()), i));
    start += split.sizes[i].Fixed();
  }
  return absl::OkStatus();
}

absl::Status Expand(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const Dims shape, ReadExpand(call));
  return call.ReturnOr(BroadcastTo(call, call.input(0), FixedShape(shape)));
}

absl::Status Tile(Call& call) {
  const Tensor& input = call.input(0);
  FOLDC_ASSIGN_OR_RETURN(const Ints repeats, call.KnownInts(1));
  FOLDC_ASSIGN_OR_RETURN(const Dims shape, ReadTile(call));
  const Ints strides = DenseStrides(input.shape());
  StridedView view;
  for (int axis = 0; axis < input.rank(); ++axis) {
    view.shape.insert(view.shape.end(), {repeats[axis], input.dim(axis)});
    view.strides.insert(view.strides.end(), {0, strides[axis]});
  }
  FOLDC_ASSIGN_OR_RETURN(const Tensor tiled, CopyView(call, input, view));
  return call.Return(tiled.Reshaped(FixedShape(shape)));
}

absl::Status Pad(Call& call) {
  Tensor result = call.input(0);
  FOLDC_ASSIGN_OR_RETURN(const PadView pad, ReadPad(call));
  FOLDC_ASSIGN_OR_RETURN(const Dims padded, PaddedShape(pad, DimsOf(result.shape())));
  const Shape shape = FixedShape(padded);
  FOLDC_RETURN_IF_ERROR(call.CheckSize(result.dtype(), shape));
  if (Count(shape) == 0) return call.ReturnOr(call.Allocate(result.dtype(), shape));
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (pad.begin[axis] == 0 && pad.end[axis] == 0) continue;
    std::vector<int64_t> positions(shape[axis]);
    for (int64_t i = 0; i < shape[axis]; ++i) positions[i] = pad.Source(axis, i, result.dim(axis));
    FOLDC_ASSIGN_OR_RETURN(result,
                           TakeAlong(call, result, axis, positions, pad.value.value_or(Tensor())));
  }
  return call.Return(result);
}

absl::Status ShuffleBlocks(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const BlockShuffle view, ReadBlockShuffle(call));
  FOLDC_ASSIGN_OR_RETURN(
      const Tensor moved,
      Transposed(call, call.input(0).Reshaped(FixedShape(view.split)), view.permutation));
  return call.Return(moved.Reshaped(FixedShape(view.output)));
}

absl::Status Trilu(Call& call) {
  const Tensor& input = call.input(0);
  if (input.rank() < 2) return Invalid("its input has rank ", input.rank(), ", less than 2");
  FOLDC_ASSIGN_OR_RETURN(int64_t diagonal, call.has(1) ? call.KnownInt(1) : 0);
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.AllocateZeros(input.dtype(), input.shape()));
  const int64_t rows = input.dim(input.rank() - 2);
  const int64_t columns = input.shape().back();
  const bool upper = ReadKeepsUpper(call);
  diagonal = std::clamp(diagonal, -rows, columns);
  const Copier copier(input, output);
  for (int64_t row = 0, count = input.count(); row * columns < count; ++row) {
    const int64_t edge = std::clamp<int64_t>((row % rows) + diagonal + (upper ? 0 : 1), 0, columns);
    const int64_t first = (row * columns) + (upper ? edge : 0);
    copier.Copy(first, first, upper ? columns - edge : edge);
  }
  return call.Return(output);
}

absl::Status ReverseSequence(Call& call) {
  const Tensor& input = call.input(0);
  FOLDC_ASSIGN_OR_RETURN(const Ints lengths, call.KnownInts(1));
  const int time_axis = ReadTimeAxis(call);
  if (input.rank() < 2 || input.dim(1 - time_axis) != std::ssize(lengths)) {
    return Invalid("it has ", lengths.size(), " lengths for shape ", ShapeText(input.shape()));
  }
  FOLDC_ASSIGN_OR_RETURN(Tensor output, MutableCopy(call, input));
  const Ints strides = DenseStrides(input.shape());
  const Copier copier(input, output);
  for (int64_t batch = 0; batch < std::ssize(lengths) && input.count() > 0; ++batch) {
    const int64_t length = lengths[batch];
    if (length < 0 || length > input.dim(time_axis))
      return Invalid("length ", length, " is out of range");
    const int64_t base = batch * strides[1 - time_axis];
    for (int64_t time = 0; time < length; ++time) {
      copier.Copy(base + (time * strides[time_axis]),
                  base + ((length - 1 - time) * strides[time_axis]), strides[1]);
    }
  }
  return call.Return(output);
}

absl::Status Where(Call& call) {
  if (call.dtype(0) != DType::kBool || call.dtype(1) != call.dtype(2)) {
    return Invalid("it cannot choose between ", call.dtype(1), " and ", call.dtype(2), " by ",
                   call.dtype(0));
  }
  FOLDC_ASSIGN_OR_RETURN(Shape shape, Broadcast(call.input(0).shape(), call.input(1).shape()));
  FOLDC_ASSIGN_OR_RETURN(shape, Broadcast(shape, call.input(2).shape()));
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(call.dtype(1), shape));
  FOLDC_ASSIGN_OR_RETURN(const Tensor condition, BroadcastTo(call, call.input(0), shape));
  FOLDC_ASSIGN_OR_RETURN(const Tensor when_true, BroadcastTo(call, call.input(1), shape));
  FOLDC_ASSIGN_OR_RETURN(const Tensor when_false, BroadcastTo(call, call.input(2), shape));
  const std::array copiers = {Copier(when_false, output), Copier(when_true, output)};
  const std::span<const uint8_t> flags = condition.values<uint8_t>();
  call.ParallelFor(output.count(), CopyCost(output, 1), [&](int64_t begin, int64_t end) {
    while (begin < end) {
      int64_t next = begin + 1;
      while (next < end && flags[next] == flags[begin]) ++next;
      copiers[flags[begin] != 0 ? 1 : 0].Copy(begin, begin, next - begin);
      begin = next;
    }
  });
  return call.Return(output);
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"DepthToSpace", 1, ShuffleBlocks, kAnyTensors, Role::kSelects},
    {"Expand", 2, Expand, kAnyTensors, Role::kSelects},
    {"Pad", 1, Pad, kAnyTensors, Role::kSelects},
    {"ReverseSequence", 2, ReverseSequence, kAnyTensors, Role::kSelects},
    {"Slice", 1, Slice, kAnyTensors, Role::kSelects},
    {"SpaceToDepth", 1, ShuffleBlocks, kAnyTensors, Role::kSelects},
    {"Split", 1, Split, kAnyTensors, Role::kSelects},
    {"Tile", 2, Tile, kAnyTensors, Role::kSelects},
    {"Transpose", 1, Transpose, kAnyTensors, Role::kSelects},
    {"Trilu", 1, Trilu, kAnyTensors, Role::kSelects},
    {"Where", 3, Where, kAnyTensors, Role::kSelects},
});

}  // namespace

Kernels MovementKernels() { return kKernels; }

}  // namespace foldc
