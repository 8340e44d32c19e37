#ifndef FOLDC_COMPILER_TENSOR_DATUM_H_
#define FOLDC_COMPILER_TENSOR_DATUM_H_

#include <memory>
#include <vector>

#include "compiler/tensor/tensor.h"

namespace foldc {

// What a value holds when a graph is evaluated: a tensor, a sequence of tensors, or nothing. An
// optional is its content, or nothing when empty; so is an omitted input. Copies are cheap.
class Datum {
 public:
  Datum() = default;
  Datum(Tensor tensor) : tensor_(std::move(tensor)) {}  // NOLINT(google-explicit-constructor)
  explicit Datum(std::vector<Tensor> sequence)
      : sequence_(std::make_shared<const std::vector<Tensor>>(std::move(sequence))) {}

  bool is_tensor() const { return tensor_.dtype() != DType::kUndefined; }
  bool is_sequence() const { return sequence_ != nullptr; }
  bool is_nothing() const { return !is_tensor() && !is_sequence(); }

  const Tensor& tensor() const { return tensor_; }
  const std::vector<Tensor>& sequence() const { return *sequence_; }

 private:
  Tensor tensor_;
  std::shared_ptr<const std::vector<Tensor>> sequence_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_TENSOR_DATUM_H_
