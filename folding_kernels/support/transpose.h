#ifndef FOLDC_FOLDING_KERNELS_SUPPORT_TRANSPOSE_H_
#define FOLDC_FOLDING_KERNELS_SUPPORT_TRANSPOSE_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "compiler/tensor/tensor.h"

namespace foldc {

// The transpose of a large matrix of elements of 1, 2, 4 or 8 bytes, as deferred bytes. Nothing for
// other tensors, or where deferring is not allowed.
std::optional<Tensor> DeferredTranspose(const Tensor& matrix);

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_SUPPORT_TRANSPOSE_H_
