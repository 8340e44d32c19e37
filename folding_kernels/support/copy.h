// Moves elements of any type, strings and packed ones included, without looking at them.
#ifndef FOLDC_FOLDING_KERNELS_SUPPORT_COPY_H_
#define FOLDC_FOLDING_KERNELS_SUPPORT_COPY_H_

#include <cstdint>
#include <cstring>

#include "folding_kernels/call.h"

namespace foldc {

// Copies between two tensors of one type. Positions count elements.
class Copier {
 public:
  Copier(const Tensor& from, Tensor& to)
      : from_(&from),
        to_(&to),
        source_(from.bytes().data()),
        target_(to.mutable_bytes()),
        width_(BytesOf(to.dtype())) {}

  void Copy(int64_t to, int64_t from, int64_t count) const {
    if (width_ == 0 || count <= 4) {
      CopyStrided(to, from, 1, count);
    } else {
      std::memcpy(target_ + (to * width_), source_ + (from * width_), count * width_);
    }
  }
  // Reads every `stride`th element; 0 repeats one.
  void CopyStrided(int64_t to, int64_t from, int64_t stride, int64_t count) const;

 private:
  const Tensor* from_;
  Tensor* to_;
  const std::byte* source_;
  std::byte* target_;
  int width_;
};

// ParallelFor's cost of copying `count` elements. Packed ones share bytes, so get one thread.
inline int64_t CopyCost(const Tensor& tensor, int64_t count) {
  return BytesOf(tensor.dtype()) > 0 ? count : 0;
}

// A way to walk a tensor: position i of `shape` lies at offset + sum(i * strides).
struct StridedView {
  // `input` as NumPy would broadcast it to `output`, which it must fit.
  static StridedView Broadcasting(IntSpan input, IntSpan output);
  // The same walk with as few axes as possible, but at least one.
  StridedView Collapsed() const;
  int64_t OffsetOf(int64_t position) const;

  Shape shape;
  Ints strides;
  int64_t offset = 0;
};

// Shares the input's bytes if the view is all of them in order.
absl::StatusOr<Tensor> CopyView(Call& call, const Tensor& input, const StridedView& view);
absl::StatusOr<Tensor> Transposed(Call& call, const Tensor& input, IntSpan permutation);
absl::StatusOr<Tensor> BroadcastTo(Call& call, const Tensor& input, IntSpan shape);
absl::StatusOr<Tensor> SliceAlong(Call& call, const Tensor& input, int axis, int64_t start,
                                  int64_t size);
absl::StatusOr<Tensor> MutableCopy(Call& call, const Tensor& input);

// Picks positions of one axis. They must be inside it, or -1 for the scalar `fill`.
absl::StatusOr<Tensor> TakeAlong(Call& call, const Tensor& input, int axis, IntSpan positions,
                                 const Tensor& fill = {});

// Checks that the parts agree in type and in every other size.
absl::StatusOr<Tensor> Concatenate(Call& call, absl::Span<const Tensor> parts, int64_t axis);
// The same along a new axis.
absl::StatusOr<Tensor> Stack(Call& call, absl::Span<const Tensor> parts, int64_t axis);

Shape WithoutAxis(IntSpan shape, int axis);

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_SUPPORT_COPY_H_
