#ifndef FOLDC_TESTS_FOLDING_KERNELS_EVALUATE_H_
#define FOLDC_TESTS_FOLDING_KERNELS_EVALUATE_H_

#include <random>
#include <string>
#include <vector>

#include "folding_kernels/evaluator.h"

namespace foldc {

// Evaluates one standard operator of opset 21 with one output.
absl::StatusOr<Tensor> Apply(const std::string& op, const std::vector<Tensor>& inputs,
                             Attributes attributes = {}, const EvaluationLimits& limits = {});

// In [low, high].
int64_t Draw(std::mt19937& random, int64_t low, int64_t high);

// Any bits, at an odd address; short words for strings.
Tensor RandomBits(std::mt19937& random, DType type, const Shape& shape);

// Multiples of 1/8 in [-2, 2], whose short sums of products are exact in any order.
Tensor RandomEighths(std::mt19937& random, const Shape& shape);

// The index of a row-major position.
Ints IndexOf(int64_t position, IntSpan shape);

}  // namespace foldc

#endif  // FOLDC_TESTS_FOLDING_KERNELS_EVALUATE_H_
