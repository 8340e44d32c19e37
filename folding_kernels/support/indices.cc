#include "folding_kernels/support/indices.h"

#include "compiler/ops/indexing.h"
#include "folding_kernels/support/copy.h"

namespace foldc {

absl::StatusOr<Slices> NamedElements(const Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const int axis, ReadElementsAxis(call));
  Slices slices{.shape = call.input(1).shape()};
  FOLDC_ASSIGN_OR_RETURN(slices.positions, call.KnownInts(1));
  StridedView others{.shape = slices.shape, .strides = DenseStrides(call.input(0).shape())};
  const int64_t stride = std::exchange(others.strides[axis], 0);
  const int64_t size = call.input(0).dim(axis);
  for (int64_t i = 0; i < std::ssize(slices.positions); ++i) {
    FOLDC_ASSIGN_OR_RETURN(const int64_t index, NormalizeIndex(slices.positions[i], size));
    slices.positions[i] = others.OffsetOf(i) + (index * stride);
  }
  return slices;
}

absl::StatusOr<Slices> NamedByTuples(const Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const IndexTuples view, ReadIndexTuples(call));
  FOLDC_ASSIGN_OR_RETURN(const Ints indices, call.KnownInts(1));
  const IntSpan data = call.input(0).shape();
  const IntSpan tuples = IntSpan(call.input(1).shape()).first(call.rank(1) - 1);
  const int64_t per_batch = Count(tuples.subspan(view.batch_dims));
  Slices slices{.positions = Ints(Count(tuples)),
                .size = Count(data.subspan(view.batch_dims + view.depth)),
                .shape = FixedShape(view.slices)};
  for (int64_t i = 0; i < std::ssize(slices.positions); ++i) {
    int64_t position = i / per_batch;
    for (int k = 0; k < view.depth; ++k) {
      const int64_t size = data[view.batch_dims + k];
      FOLDC_ASSIGN_OR_RETURN(const int64_t index,
                             NormalizeIndex(indices[(i * view.depth) + k], size));
      position = (position * size) + index;
    }
    slices.positions[i] = position;
  }
  return slices;
}

}  // namespace foldc
