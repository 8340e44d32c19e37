// Operators that move elements without changing them. All axes that come back are in [0, rank).
#ifndef FOLDC_COMPILER_OPS_MOVEMENT_H_
#define FOLDC_COMPILER_OPS_MOVEMENT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ops/operands.h"

namespace foldc {

// TensorFlow's concat, in whichever domain a converter left it: the axis is its last input.
inline bool IsConcatV2(const Node& node) { return node.op().type == "ConcatV2"; }

struct ConcatView {
  int axis = 0;
  int num_parts = 0;  // The inputs that hold data: they come first.
  // The inputs that are not known to be empty. One of shape [0] may join parts of any rank.
  std::vector<int> parts;
  Dims output;
};
// Concat and ConcatV2. Checks the types and sizes that are known.
absl::StatusOr<ConcatView> ReadConcat(const Operands& operands);
// The same for an operator that joins only `inputs`.
absl::StatusOr<ConcatView> ReadConcatOf(const Operands& operands, IntSpan inputs, int64_t axis);

// One axis of a Slice, as the model writes it.
struct SliceRange {
  int axis = 0;
  int64_t start = 0;
  int64_t end = 0;
  int64_t step = 1;
};
// Needs constant bounds, but no sizes, and the rank only for negative axes.
absl::StatusOr<std::vector<SliceRange>> ReadSliceRanges(const Operands& operands);

// Output position i reads input position start + i * step. The step of fewer than two is 1.
struct SliceAxis {
  int64_t start = 0;
  int64_t step = 1;
  int64_t size = 0;
};
SliceAxis ClampSlice(const SliceRange& range, int64_t input_size);

// The same for every axis of the input. Where the output's size is known, so are the others.
struct SliceView {
  Dims starts;
  Ints steps;
  Dims output;
};
absl::StatusOr<SliceView> ReadSlice(const Operands& operands);

struct SplitView {
  int axis = 0;
  Dims sizes;  // One for each output.
};
absl::StatusOr<SplitView> ReadSplit(const Operands& operands);

struct PadView {
  enum class Mode : uint8_t { kConstant, kReflect, kEdge, kWrap };
  // The input position that output `position` of `axis` reads, or -1 for the constant. The pads
  // must be numbers.
  int64_t Source(int axis, int64_t position, int64_t input_size) const;
  // What is left of an axis once negative pads have cropped it.
  Dim Kept(int axis, const Dim& input_size) const;

  Mode mode = Mode::kConstant;
  Dims begin;  // One for each axis of the input. Negative pads crop, before the others pad.
  Dims end;
  // A scalar of the input's type. Nothing if it is computed at run time, as input 2.
  std::optional<Tensor> value;
};
absl::StatusOr<PadView> ReadPad(const Operands& operands);
// Checks the pads against the input's shape.
absl::StatusOr<Dims> PaddedShape(const PadView& pad, DimSpan input);

// Output axis i is input axis result[i].
absl::StatusOr<Ints> ReadTranspose(const Operands& operands);
// values[permutation[0]], values[permutation[1]], ...
Ints Permuted(IntSpan values, IntSpan permutation);
Dims Permuted(DimSpan values, IntSpan permutation);

// The input's axes that go, ascending.
absl::StatusOr<Ints> ReadSqueeze(const Operands& operands);
// The output's axes that are new, ascending.
absl::StatusOr<Ints> ReadUnsqueeze(const Operands& operands);
// The output's shape, for Reshape, Flatten, Squeeze and Unsqueeze.
absl::StatusOr<Dims> ReadReshape(const Operands& operands);
// The outputs' shapes.
absl::StatusOr<Dims> ReadExpand(const Operands& operands);
absl::StatusOr<Dims> ReadTile(const Operands& operands);

// DepthToSpace and SpaceToDepth are a reshape to `split`, a transpose and a reshape to `output`.
struct BlockShuffle {
  Dims split;
  Ints permutation;
  Dims output;
};
absl::StatusOr<BlockShuffle> ReadBlockShuffle(const Operands& operands);

// The axes [begin, end) whose sizes a Shape node gives.
struct AxisRange {
  int begin = 0;
  int end = 0;
};
absl::StatusOr<AxisRange> ReadShapeRange(const Operands& operands);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_MOVEMENT_H_
