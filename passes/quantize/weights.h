// Storing the weights of products, convolutions and tables as integers behind a DequantizeLinear.
#ifndef FOLDC_PASSES_QUANTIZE_WEIGHTS_H_
#define FOLDC_PASSES_QUANTIZE_WEIGHTS_H_

#include <string>
#include <vector>

#include "compiler/ir/model.h"
#include "passes/optimize.h"

namespace foldc {

// The oldest opset in which `model` can be quantised so; 0 if it has no such weights.
int OpsetForQuantizing(const Model& model, const OptimizeOptions& options);

// The model's opset must be that or later.
absl::StatusOr<std::vector<QuantizedWeight>> QuantizeWeights(Model& model,
                                                             const OptimizeOptions& options);

}  // namespace foldc

#endif  // FOLDC_PASSES_QUANTIZE_WEIGHTS_H_
