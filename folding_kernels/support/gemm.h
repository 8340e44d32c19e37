#ifndef FOLDC_FOLDING_KERNELS_SUPPORT_GEMM_H_
#define FOLDC_FOLDING_KERNELS_SUPPORT_GEMM_H_

#include <cstdint>

namespace foldc {

// Elements in memory: row by row, `stride` apart, or column by column if `transposed`.
template <typename T>
struct MatrixView {
  T* At(int64_t row, int64_t column) const {
    return data + (transposed ? (column * stride) + row : (row * stride) + column);
  }
  MatrixView From(int64_t row, int64_t column) const {
    return {At(row, column), stride, transposed};
  }

  T* data = nullptr;
  int64_t stride = 0;
  bool transposed = false;
};

struct ProductSize {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
};

// c += a * b on this thread, for float or double. `a` is m by k, `b` is k by n, and `c` is not
// transposed. The order of the additions depends only on the sizes.
template <typename T>
void MultiplyAdd(ProductSize size, MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c);

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_SUPPORT_GEMM_H_
