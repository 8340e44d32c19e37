// The only source that includes Eigen.
#include "folding_kernels/support/gemm.h"

// Eigen then blocks for fixed cache sizes, and so adds in the same order on every processor.
#define EIGEN_NO_CPUID
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

namespace foldc {
namespace {

// Eigen's products of a matrix and a vector add in an order that depends on addresses; its blocked
// product does not, so that one is asked for by name.
template <int kOrderA, int kOrderB, typename T>
void Multiply(ProductSize size, MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c) {
  using Eigen::internal::gemm_blocking_space;
  using Eigen::internal::general_matrix_matrix_product;
  gemm_blocking_space<Eigen::RowMajor, T, T, Eigen::Dynamic, Eigen::Dynamic, Eigen::Dynamic>
      blocking(size.m, size.n, size.k, 1, true);
  general_matrix_matrix_product<Eigen::Index, T, kOrderA, false, T, kOrderB, false, Eigen::RowMajor,
                                1>::run(size.m, size.n, size.k, a.data, a.stride, b.data, b.stride,
                                        c.data, 1, c.stride, T{1}, blocking);
}

}  // namespace

template <typename T>
void MultiplyAdd(ProductSize size, MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c) {
  using Eigen::ColMajor;
  using Eigen::RowMajor;
  if (size.m == 0 || size.n == 0 || size.k == 0) return;
  if (a.transposed) {
    (b.transposed ? Multiply<ColMajor, ColMajor, T> : Multiply<ColMajor, RowMajor, T>)(size, a, b,
                                                                                       c);
  } else {
    (b.transposed ? Multiply<RowMajor, ColMajor, T> : Multiply<RowMajor, RowMajor, T>)(size, a, b,
                                                                                       c);
  }
}

template void MultiplyAdd(ProductSize, MatrixView<const float>, MatrixView<const float>,
                          MatrixView<float>);
template void MultiplyAdd(ProductSize, MatrixView<const double>, MatrixView<const double>,
                          MatrixView<double>);

}  // namespace foldc
