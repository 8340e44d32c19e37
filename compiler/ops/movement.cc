#include "compiler/ops/movement.h"

#include <algorithm>
#include <string_view>

#include "compiler/base/status.h"

namespace foldc {
namespace {

// What -1 stands for beside `others`. The sizes that both sides share go first: they need not be
// factors of a polynomial.
Dim RemainingSize(Dims input, DimSpan others) {
  Dim divisor = 1;
  for (const Dim& size : others) {
    if (const auto twin = std::ranges::find(input, size); twin != input.end()) {
      input.erase(twin);
    } else {
      divisor = divisor * size;
    }
  }
  const Dim total = Count(input);
  const std::optional<Dim> exact = total.ExactlyDividedBy(divisor);
  return exact ? *exact : Dim::Quotient(total, divisor);
}

// A symbolic size in the target is taken as a size, never as a 0 that copies or a -1.
absl::StatusOr<Dims> ResolveTarget(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Dims target, operands.Sizes(1));
  const absl::StatusOr<Dims> input = operands.KnownDims(0);
  const bool zero_copies = operands.attributes().Int("allowzero", 0) == 0;
  const auto mismatch = [&] {
    return Invalid("shape ", input.ok() ? ShapeText(*input) : "[...]", " cannot become ",
                   ShapeText(target));
  };
  Dims shape = target;
  Dims others;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Dim& size = shape[axis];
    if (size.Is(0) && zero_copies) {
      if (input.ok() && axis >= std::ssize(*input)) return mismatch();
      size = operands.dim(0, axis);
    }
    if (size.Is(-1)) size = Dim();
    if (IsNegative(size)) return mismatch();
    if (!size.is_unknown()) others.push_back(size);
  }
  const int64_t minus_ones = std::ranges::count(target, Dim(-1));
  if (minus_ones > 1 || (AreNumbers(others) && !CheckedCount(FixedShape(others))))
    return mismatch();
  if (!input.ok()) return shape;
  if (minus_ones == 1 && Count(others).Is(0)) {
    return Declined("the -1 in ", ShapeText(target), " could be any size");
  }
  // Beside a size that may be 0, the count says nothing of one that is computed.
  if (others.size() + 1 == shape.size() && (minus_ones == 1 || Count(others).SurelyAtLeast(1))) {
    *std::ranges::find_if(shape, &Dim::is_unknown) = RemainingSize(*input, others);
  }
  if (!MayEqual(Count(shape), Count(*input))) return mismatch();
  return shape;
}

absl::StatusOr<Dims> Flattened(const Operands& operands, DimSpan input) {
  int64_t axis = operands.attributes().Int("axis", 1);
  if (axis != std::ssize(input)) {
    FOLDC_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, std::ssize(input)));
  }
  return Dims{Count(input.first(axis)), Count(input.subspan(axis))};
}

}  // namespace

absl::StatusOr<Ints> ReadTranspose(const Operands& operands) {
  const auto* stated = operands.attributes().Find<Ints>("perm");
  if (stated == nullptr) {
    FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
    Ints reversed = AllAxes(rank);
    std::ranges::reverse(reversed);
    return reversed;
  }
  if (operands.rank(0) >= 0 && operands.rank(0) != std::ssize(*stated)) {
    return Invalid("perm ", ShapeText(*stated), " does not fit an input of rank ",
                   operands.rank(0));
  }
  return NormalizeAxes(*stated, std::ssize(*stated));
}

Ints Permuted(IntSpan values, IntSpan permutation) {
  Ints result;
  for (const int64_t index : permutation) result.push_back(values[index]);
  return result;
}

Dims Permuted(DimSpan values, IntSpan permutation) {
  Dims result;
  for (const int64_t index : permutation) result.push_back(values[index]);
  return result;
}

absl::StatusOr<Ints> ReadSqueeze(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
  FOLDC_ASSIGN_OR_RETURN(Ints axes, operands.ListOf("axes", 1));
  if (axes.empty()) {
    for (int axis = 0; axis < rank; ++axis) {
      const Dim size = operands.dim(0, axis);
      if (!size.is_number() && !size.SurelyAtLeast(2)) return operands.KnownShape(0).status();
      if (size.Is(1)) axes.push_back(axis);
    }
  }
  for (int64_t& axis : axes) {
    FOLDC_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, rank));
  }
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  for (const int64_t axis : axes) {
    if (const Dim size = operands.dim(0, static_cast<int>(axis)); !MayEqual(size, 1)) {
      return Invalid("axis ", axis, " has size ", size.number(), ", not 1");
    }
  }
  return axes;
}

absl::StatusOr<Ints> ReadUnsqueeze(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
  FOLDC_ASSIGN_OR_RETURN(const Ints axes, operands.ListOf("axes", 1));
  FOLDC_ASSIGN_OR_RETURN(Ints sorted, NormalizeAxes(axes, rank + std::ssize(axes)));
  std::ranges::sort(sorted);
  return sorted;
}

absl::StatusOr<Dims> ReadReshape(const Operands& operands) {
  const Node& node = operands.node();
  if (node.Is("Reshape")) return ResolveTarget(operands);
  FOLDC_ASSIGN_OR_RETURN(Dims shape, operands.KnownDims(0));
  if (node.Is("Flatten")) return Flattened(operands, shape);
  if (node.Is("Squeeze")) {
    FOLDC_ASSIGN_OR_RETURN(const Ints axes, ReadSqueeze(operands));
    for (size_t i = axes.size(); i > 0; --i) shape.erase(shape.begin() + axes[i - 1]);
    return shape;
  }
  FOLDC_ASSIGN_OR_RETURN(const Ints axes, ReadUnsqueeze(operands));
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return shape;
}

absl::StatusOr<Dims> ReadExpand(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Dims input, operands.KnownDims(0));
  FOLDC_ASSIGN_OR_RETURN(const Dims target, operands.Sizes(1));
  return BroadcastShapes(input, target);
}

absl::StatusOr<Dims> ReadTile(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(Dims shape, operands.KnownDims(0));
  FOLDC_ASSIGN_OR_RETURN(const Dims repeats, operands.Sizes(1));
  if (repeats.size() != shape.size() || std::ranges::any_of(repeats, IsNegative)) {
    return Invalid("repeats ", ShapeText(repeats), " do not fit shape ", ShapeText(shape));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * repeats[axis];
  return shape;
}

absl::StatusOr<BlockShuffle> ReadBlockShuffle(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Dims input, operands.KnownDims(0));
  const int64_t block = operands.attributes().Int("blocksize", 0);
  const bool to_depth = operands.node().Is("SpaceToDepth");
  const auto divides = [&](int axis, int64_t by) {
    return MayEqual(input[axis].FloorDividedBy(by) * by, input[axis]);
  };
  const bool fits = input.size() == 4 && block > 0 && CheckedCount({block, block}) &&
                    (to_depth ? divides(2, block) && divides(3, block) : divides(1, block * block));
  if (!fits) return Invalid("blocksize ", block, " does not fit shape ", ShapeText(input));
  const Dim& n = input[0];
  const Dim& c = input[1];
  const Dim& h = input[2];
  const Dim& w = input[3];
  if (to_depth) {
    const Dim down = h.FloorDividedBy(block);
    const Dim across = w.FloorDividedBy(block);
    return BlockShuffle{.split = {n, c, down, block, across, block},
                        .permutation = {0, 3, 5, 1, 2, 4},
                        .output = {n, c * block * block, down, across}};
  }
  const Dim depth = c.FloorDividedBy(block * block);
  const Dims output = {n, depth, h * block, w * block};
  if (operands.attributes().String("mode", "DCR") == "CRD") {
    return BlockShuffle{.split = {n, depth, block, block, h, w},
                        .permutation = {0, 1, 4, 2, 5, 3},
                        .output = output};
  }
  return BlockShuffle{
      .split = {n, block, block, depth, h, w}, .permutation = {0, 3, 4, 1, 5, 2}, .output = output};
}

absl::StatusOr<AxisRange> ReadShapeRange(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
  const auto read = [&](std::string_view name, int fallback) {
    const int64_t axis = operands.attributes().Int(name, fallback);
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int begin = read("start", 0);
  return AxisRange{.begin = begin, .end = std::max(begin, read("end", rank))};
}

}  // namespace foldc
