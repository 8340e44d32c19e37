#include "folding_kernels/support/copy.h"

#include <algorithm>

#include "compiler/ops/movement.h"

namespace foldc {
namespace {

template <int kWidth>
void CopyElements(std::byte* to, const std::byte* from, int64_t stride, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + (i * kWidth), from + (i * stride * kWidth), kWidth);
}

void CopyPacked(std::byte* to, int64_t to_bit, const std::byte* from, int64_t from_bit, int bits) {
  const auto mask = static_cast<std::byte>((1 << bits) - 1);
  const std::byte element = (from[from_bit / 8] >> (from_bit % 8)) & mask;
  to[to_bit / 8] = (to[to_bit / 8] & ~(mask << (to_bit % 8))) | (element << (to_bit % 8));
}

// Copies a collapsed view in tiles over its last axis and one other. A transpose takes the axis
// that is dense in the input as the other, so that both sides stay in the cache.
void CopyTiles(const Call& call, const Tensor& input, StridedView from, Tensor& output) {
  if (from.shape.size() == 1) {
    from.shape.insert(from.shape.begin(), 1);
    from.strides.insert(from.strides.begin(), 0);
  }
  StridedView to{.shape = from.shape, .strides = DenseStrides(from.shape)};
  const size_t last = from.shape.size() - 1;
  const int64_t step = from.strides[last];
  const size_t dense = std::ranges::find(from.strides, 1) - from.strides.begin();
  const bool transposes = dense < last && step != 0 && step != 1;
  const size_t row_axis = transposes ? dense : last - 1;
  const int64_t rows = from.shape[row_axis];
  const int64_t columns = from.shape[last];
  const int64_t from_row = from.strides[row_axis];
  const int64_t to_row = to.strides[row_axis];
  const int64_t tile_rows = std::min<int64_t>(rows, 64);
  const int64_t tile_columns = std::min<int64_t>(columns, transposes ? 32 : 1 << 16);
  from.shape[row_axis] = CeilDiv(rows, tile_rows);
  from.shape[last] = CeilDiv(columns, tile_columns);
  to.shape = from.shape;
  for (StridedView* view : {&from, &to}) {
    view->strides[row_axis] *= tile_rows;
    view->strides[last] *= tile_columns;
  }
  const int64_t tiles_per_row = DenseStrides(from.shape)[row_axis];
  const Copier copier(input, output);
  call.ParallelFor(
      Count(from.shape), CopyCost(input, tile_rows * tile_columns),
      [&](int64_t begin, int64_t end) {
        for (int64_t tile = begin; tile < end; ++tile) {
          const int64_t height =
              std::min(tile_rows, rows - (tile / tiles_per_row % from.shape[row_axis] * tile_rows));
          const int64_t width =
              std::min(tile_columns, columns - (tile % from.shape[last] * tile_columns));
          const int64_t source = from.OffsetOf(tile);
          const int64_t target = to.OffsetOf(tile);
          for (int64_t row = 0; row < height; ++row) {
            if (step == 1) {
              copier.Copy(target + (row * to_row), source + (row * from_row), width);
            } else {
              copier.CopyStrided(target + (row * to_row), source + (row * from_row), step, width);
            }
          }
        }
      });
}

// Output positions [first, first + size) read from `source` on, or are filled if that is -1.
struct Stretch {
  int64_t first;
  int64_t source;
  int64_t size;
};

std::vector<Stretch> StretchesOf(IntSpan positions) {
  std::vector<Stretch> stretches;
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    const bool continues =
        i > 0 && positions[i] == (positions[i - 1] < 0 ? -1 : positions[i - 1] + 1);
    if (continues) {
      ++stretches.back().size;
    } else {
      stretches.push_back({.first = i, .source = positions[i], .size = 1});
    }
  }
  return stretches;
}

}  // namespace

void Copier::CopyStrided(int64_t to, int64_t from, int64_t stride, int64_t count) const {
  std::byte* target = target_ + (to * width_);
  const std::byte* source = source_ + (from * width_);
  switch (width_) {
    case 1:
      CopyElements<1>(target, source, stride, count);
      return;
    case 2:
      CopyElements<2>(target, source, stride, count);
      return;
    case 4:
      CopyElements<4>(target, source, stride, count);
      return;
    case 8:
      CopyElements<8>(target, source, stride, count);
      return;
    case 16:
      CopyElements<16>(target, source, stride, count);
      return;
    default:
      break;
  }
  const int bits = BitsOf(to_->dtype());
  for (int64_t i = 0; i < count; ++i) {
    if (bits == 0) {
      to_->mutable_strings()[to + i] = from_->strings()[from + (i * stride)];
    } else {
      CopyPacked(target_, (to + i) * bits, source_, (from + (i * stride)) * bits, bits);
    }
  }
}

StridedView StridedView::Broadcasting(IntSpan input, IntSpan output) {
  StridedView view{.shape = Shape(output.begin(), output.end()), .strides = Ints(output.size(), 0)};
  const Ints dense = DenseStrides(input);
  for (size_t i = 0; i < input.size(); ++i) {
    if (input[i] != 1) view.strides[output.size() - input.size() + i] = dense[i];
  }
  return view;
}

StridedView StridedView::Collapsed() const {
  StridedView view{.shape = {1}, .strides = {1}, .offset = offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (view.shape.back() == 1 || view.strides.back() == strides[axis] * shape[axis]) {
      view.shape.back() *= shape[axis];
      view.strides.back() = strides[axis];
    } else {
      view.shape.push_back(shape[axis]);
      view.strides.push_back(strides[axis]);
    }
  }
  return view;
}

int64_t StridedView::OffsetOf(int64_t position) const {
  int64_t result = offset;
  for (size_t axis = shape.size(); position > 0 && axis > 0; --axis) {
    result += position % shape[axis - 1] * strides[axis - 1];
    position /= shape[axis - 1];
  }
  return result;
}

absl::StatusOr<Tensor> CopyView(Call& call, const Tensor& input, const StridedView& view) {
  if (CheckedCount(view.shape).value_or(0) == 0) return call.Allocate(input.dtype(), view.shape);
  const StridedView collapsed = view.Collapsed();
  if (collapsed.shape == Shape{input.count()} && collapsed.strides[0] == 1)
    return input.Reshaped(view.shape);
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(input.dtype(), view.shape));
  CopyTiles(call, input, collapsed, output);
  return output;
}

absl::StatusOr<Tensor> Transposed(Call& call, const Tensor& input, IntSpan permutation) {
  return CopyView(call, input,
                  {.shape = Permuted(input.shape(), permutation),
                   .strides = Permuted(DenseStrides(input.shape()), permutation)});
}

absl::StatusOr<Tensor> BroadcastTo(Call& call, const Tensor& input, IntSpan shape) {
  FOLDC_ASSIGN_OR_RETURN(const Shape joint, Broadcast(input.shape(), shape));
  if (IntSpan(joint) != shape) {
    return Invalid("shape ", ShapeText(input.shape()), " does not broadcast to ", ShapeText(shape));
  }
  return CopyView(call, input, StridedView::Broadcasting(input.shape(), shape));
}

absl::StatusOr<Tensor> SliceAlong(Call& call, const Tensor& input, int axis, int64_t start,
                                  int64_t size) {
  StridedView view{.shape = input.shape(), .strides = DenseStrides(input.shape())};
  view.shape[axis] = size;
  view.offset = start * view.strides[axis];
  return CopyView(call, input, view);
}

absl::StatusOr<Tensor> MutableCopy(Call& call, const Tensor& input) {
  FOLDC_ASSIGN_OR_RETURN(Tensor copy, call.Allocate(input.dtype(), input.shape()));
  Copier(input, copy).Copy(0, 0, input.count());
  return copy;
}

absl::StatusOr<Tensor> TakeAlong(Call& call, const Tensor& input, int axis, IntSpan positions,
                                 const Tensor& fill) {
  Shape shape = input.shape();
  shape[axis] = std::ssize(positions);
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(input.dtype(), shape));
  if (output.count() == 0) return output;
  const AxisSplit split(input.shape(), axis);
  const std::vector<Stretch> stretches = StretchesOf(positions);
  const int64_t items = split.outer * std::ssize(stretches);
  const Copier copier(input, output);
  const Copier filler(fill, output);
  call.ParallelFor(items, CopyCost(input, output.count() / items), [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t outer = item / std::ssize(stretches);
      const Stretch& stretch = stretches[item % std::ssize(stretches)];
      const int64_t to = ((outer * shape[axis]) + stretch.first) * split.inner;
      if (stretch.source < 0) {
        filler.CopyStrided(to, 0, 0, stretch.size * split.inner);
      } else {
        copier.Copy(to, ((outer * split.size) + stretch.source) * split.inner,
                    stretch.size * split.inner);
      }
    }
  });
  return output;
}

Shape WithoutAxis(IntSpan shape, int axis) {
  Shape result(shape.begin(), shape.end());
  result.erase(result.begin() + axis);
  return result;
}

}  // namespace foldc
