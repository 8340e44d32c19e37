#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/ops/math.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/blocks.h"
#include "folding_kernels/support/copy.h"
#include "folding_kernels/support/gemm.h"

namespace foldc {
namespace {

// The pieces that threads share. Their size is fixed, so that the result is too.
constexpr int64_t kTile = 256;

struct Product {
  explicit Product(const MatMulView& view)
      : a_batch(FixedShape(view.a_batch)),
        b_batch(FixedShape(view.b_batch)),
        batch(FixedShape(view.batch)),
        output(FixedShape(view.output)),
        m(view.m.Fixed()),
        n(view.n.Fixed()),
        k(view.k.Fixed()) {}

  Shape a_batch;
  Shape b_batch;
  Shape batch;
  Shape output;
  int64_t m;
  int64_t n;
  int64_t k;
  bool transpose_a = false;
  bool transpose_b = false;
};

// For integers too large for doubles to multiply exactly.
void MultiplyAdd(ProductSize size, MatrixView<const uint64_t> a, MatrixView<const uint64_t> b,
                 MatrixView<uint64_t> c) {
  for (int64_t i = 0; i < size.m; ++i) {
    for (int64_t k = 0; k < size.k; ++k) {
      for (int64_t j = 0; j < size.n; ++j) *c.At(i, j) += *a.At(i, k) * *b.At(k, j);
    }
  }
}

template <typename T>
absl::StatusOr<Tensor> MultiplyAs(Call& call, const Product& product) {
  FOLDC_RETURN_IF_ERROR(call.CheckSize(call.dtype(0), product.output));
  FOLDC_RETURN_IF_ERROR(
      call.Spend(static_cast<double>(Count(product.output)) * static_cast<double>(product.k)));
  FOLDC_ASSIGN_OR_RETURN(const Tensor a, AlignedAs(call.input(0), kDTypeOf<T>));
  FOLDC_ASSIGN_OR_RETURN(const Tensor b, AlignedAs(call.input(1), kDTypeOf<T>));
  FOLDC_ASSIGN_OR_RETURN(Tensor c, Tensor::Allocate(kDTypeOf<T>, product.output));
  std::ranges::fill(c.mutable_values<T>(), T{0});
  const StridedView a_batches = StridedView::Broadcasting(product.a_batch, product.batch);
  const StridedView b_batches = StridedView::Broadcasting(product.b_batch, product.batch);
  const int64_t across = CeilDiv(product.n, kTile);
  const int64_t tiles = CeilDiv(product.m, kTile) * across;
  const int64_t cost = std::min(product.m, kTile) * std::min(product.n, kTile) * product.k / 4;
  call.ParallelFor(Count(product.batch) * tiles, cost, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t batch = item / tiles;
      const int64_t row = item % tiles / across * kTile;
      const int64_t column = item % across * kTile;
      const MatrixView<const T> left{
          a.values<T>().data() + (a_batches.OffsetOf(batch) * product.m * product.k),
          product.transpose_a ? product.m : product.k, product.transpose_a};
      const MatrixView<const T> right{
          b.values<T>().data() + (b_batches.OffsetOf(batch) * product.k * product.n),
          product.transpose_b ? product.k : product.n, product.transpose_b};
      const MatrixView<T> result{c.mutable_values<T>().data() + (batch * product.m * product.n),
                                 product.n};
      MultiplyAdd({.m = std::min(kTile, product.m - row),
                   .n = std::min(kTile, product.n - column),
                   .k = product.k},
                  left.From(row, 0), right.From(0, column), result.From(row, column));
    }
  });
  return c;
}

double LargestMagnitude(const Tensor& tensor) {
  double largest = 0;
  for (const double x : ToDoubles(tensor)) largest = std::max(largest, std::fabs(x));
  return largest;
}

// As float, double or, for integers, the inputs' type.
absl::StatusOr<Tensor> Multiply(Call& call, const Product& product) {
  const DType type = call.dtype(0);
  if (call.dtype(1) != type) return Invalid("its inputs mix ", type, " and ", call.dtype(1));
  if (type == DType::kFloat64) return MultiplyAs<double>(call, product);
  if (IsFloat(type)) return MultiplyAs<float>(call, product);
  const double bound = LargestMagnitude(call.input(0)) * LargestMagnitude(call.input(1)) *
                       static_cast<double>(product.k);
  FOLDC_ASSIGN_OR_RETURN(const Tensor wide, bound < 0x1p31 ? MultiplyAs<double>(call, product)
                                                           : MultiplyAs<uint64_t>(call, product));
  return Cast(wide, type);
}

absl::Status MatMul(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const MatMulView view,
                         ReadMatMul(DimsOf(call.input(0).shape()), DimsOf(call.input(1).shape())));
  FOLDC_ASSIGN_OR_RETURN(const Tensor result, Multiply(call, Product(view)));
  return call.ReturnOr(Cast(result, call.dtype(0)));
}

absl::Status Gemm(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const GemmView gemm, ReadGemm(call));
  FOLDC_ASSIGN_OR_RETURN(const MatMulView view, ReadMatMul({gemm.m, gemm.k}, {gemm.k, gemm.n}));
  Product transposing(view);
  transposing.transpose_a = gemm.transpose_a;
  transposing.transpose_b = gemm.transpose_b;
  FOLDC_ASSIGN_OR_RETURN(const Tensor product, Multiply(call, transposing));
  const std::array terms = {product,
                            call.has(2) && gemm.beta != 0 ? call.input(2) : Tensor::Scalar(0.0F)};
  const bool exact =
      !IsFloat(call.dtype(0)) && gemm.alpha == 1 && (gemm.beta == 1 || gemm.beta == 0);
  if (exact) {
    return call.ReturnOr(MapBlocks<uint64_t>(call, terms, call.dtype(0), [](auto blocks) {
      std::ranges::transform(blocks[0], blocks[1], blocks[0].begin(), std::plus{});
    }));
  }
  return call.ReturnOr(MapBlocks<double>(call, terms, call.dtype(0), [&](auto blocks) {
    std::ranges::transform(blocks[0], blocks[1], blocks[0].begin(), [&](double ab, double c) {
      return (gemm.alpha * ab) + (gemm.beta * c);
    });
  }));
}

// By elimination with partial pivoting, which overwrites the matrix.
double Determinant(std::span<double> matrix, int64_t size) {
  const auto row = [&](int64_t index) { return matrix.subspan(index * size, size); };
  double result = 1;
  for (int64_t i = 0; i < size; ++i) {
    int64_t pivot = i;
    for (int64_t r = i + 1; r < size; ++r) {
      if (std::fabs(row(r)[i]) > std::fabs(row(pivot)[i])) pivot = r;
    }
    if (pivot != i) std::ranges::swap_ranges(row(i), row(pivot));
    result *= pivot == i ? row(i)[i] : -row(i)[i];
    if (row(i)[i] == 0) return 0;
    for (int64_t r = i + 1; r < size; ++r) {
      const double factor = row(r)[i] / row(i)[i];
      for (int64_t c = i; c < size; ++c) row(r)[c] -= factor * row(i)[c];
    }
  }
  return result;
}

absl::Status Det(Call& call) {
  const Tensor& input = call.input(0);
  const int64_t size = call.extent(0, -1);
  if (input.rank() < 2 || call.extent(0, -2) != size)
    return Invalid(ShapeText(input.shape()), " is not square");
  FOLDC_RETURN_IF_ERROR(call.Spend(static_cast<double>(input.count()) * static_cast<double>(size)));
  FOLDC_ASSIGN_OR_RETURN(
      Tensor output,
      call.Allocate(input.dtype(), Shape(input.shape().begin(), input.shape().end() - 2)));
  FOLDC_ASSIGN_OR_RETURN(const Rows matrices,
                         Rows::Over(call, input, {input.rank() - 2, input.rank() - 1}));
  ForEachRow<double>(call, matrices, [&](int64_t index, std::span<double> matrix) {
    const double determinant = Determinant(matrix, size);
    WriteElements<double>({&determinant, 1}, output, index);
  });
  return call.Return(output);
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"Det", 1, Det, Role::kSums},
    {"Gemm", 2, Gemm, Role::kProduct},
    {"MatMul", 2, MatMul, Role::kProduct},
});

}  // namespace

Kernels MatMulKernels() { return kKernels; }

}  // namespace foldc
