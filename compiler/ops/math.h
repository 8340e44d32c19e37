// Reductions, matrix products, normalisations and activations.
#ifndef FOLDC_COMPILER_OPS_MATH_H_
#define FOLDC_COMPILER_OPS_MATH_H_

#include <cstdint>
#include <optional>

#include "compiler/ops/operands.h"

namespace foldc {

struct ReduceView {
  Shape OutputShape(IntSpan input) const;

  Ints axes;  // Ascending. Empty when nothing is reduced: each element is then a group of its own.
  bool keep_dims = true;
  bool select_last_index = false;  // ArgMax and ArgMin.
};
// Every Reduce operator, ArgMax and ArgMin.
absl::StatusOr<ReduceView> ReadReduce(const Operands& operands);

// CumSum and CumProd.
struct CumulativeView {
  int axis = 0;
  bool exclusive = false;
  bool reverse = false;
};
absl::StatusOr<CumulativeView> ReadCumulative(const Operands& operands);

// How many elements a Range of integers has.
absl::StatusOr<Dim> ReadRangeLength(const Operands& operands);

struct TopKView {
  int axis = 0;
  Dim k;
  bool largest = true;
};
absl::StatusOr<TopKView> ReadTopK(const Operands& operands);

// The axes, ascending, that Softmax, LogSoftmax or Hardmax normalises over together: one from
// opset 13 on, and before that all from `axis` to the last.
absl::StatusOr<Ints> ReadSoftmax(const Operands& operands);

// alpha * A * B + beta * C, where A is m by k and B is k by n once transposed.
struct GemmView {
  bool transpose_a = false;
  bool transpose_b = false;
  float alpha = 1;
  float beta = 1;
  Dim m;
  Dim n;
  Dim k;
};
absl::StatusOr<GemmView> ReadGemm(const Operands& operands);

struct MatMulView {
  Dims a_batch;  // As long as `batch`; 1 where A is broadcast.
  Dims b_batch;
  Dims batch;
  Dim m;
  Dim n;
  Dim k;
  Dims output;  // Without the axes that a vector operand lacks.
};
absl::StatusOr<MatMulView> ReadMatMul(DimSpan a, DimSpan b);

// min(max(x, low), high). A bound that is left out is infinite.
struct ClipView {
  double low = 0;
  double high = 0;
};
absl::StatusOr<ClipView> ReadClip(const Operands& operands);

// Inputs: x, scale, bias, mean, variance.
struct BatchNormView {
  float epsilon = 0;
  float momentum = 0;
  bool training = false;  // Normalises by the batch's own statistics.
  bool spatial = true;    // Otherwise (opset 7) the parameters have the shape of one whole sample.
};
BatchNormView ReadBatchNorm(const Operands& operands);

// LayerNormalization and RMSNormalization, over the axes from `axis` to the last.
struct LayerNormView {
  int axis = 0;
  float epsilon = 0;
};
absl::StatusOr<LayerNormView> ReadLayerNorm(const Operands& operands);

// Of any normalisation.
float ReadEpsilon(const Operands& operands);

// x / (bias + alpha / size * s)^beta, where s sums the squares of channels c - before to c + after.
struct LrnView {
  int64_t size = 0;
  int64_t before = 0;
  int64_t after = 0;
  float alpha = 0;
  float beta = 0;
  float bias = 0;
};
absl::StatusOr<LrnView> ReadLrn(const Operands& operands);

// Whether Mod's result has the dividend's sign, and not the divisor's.
inline bool ReadTruncatesRemainder(const Operands& operands) {
  return operands.attributes().Int("fmod", 0) != 0;
}

// An elementwise operator's float attributes in alphabetical order, with its schema's defaults:
//   alpha        LeakyRelu's alpha, Selu's alpha, Shrink's bias
//   beta         HardSigmoid's beta, Selu's gamma, Shrink's lambd
struct Activation {
  float alpha = 0;
  float beta = 0;
  bool tanh_approximation = false;  // Gelu.
};
Activation ReadActivation(const Operands& operands);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_MATH_H_
