#ifndef FOLDC_COMPILER_IR_TYPE_H_
#define FOLDC_COMPILER_IR_TYPE_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/dim.h"
#include "compiler/tensor/dtype.h"
#include "compiler/tensor/shape.h"

namespace foldc {

// What is known of a value without running the model.
struct Type {
  enum class Kind : uint8_t { kUnknown, kTensor, kSequence, kOptional, kOther };

  static Type OfTensor(DType dtype, std::optional<Dims> dims = std::nullopt) {
    return {.kind = Kind::kTensor, .dtype = dtype, .dims = std::move(dims)};
  }
  static Type OfShape(DType dtype, IntSpan shape) {
    return OfTensor(dtype, Dims(shape.begin(), shape.end()));
  }

  bool is_tensor() const { return kind == Kind::kTensor; }
  // -1 when unknown.
  int rank() const { return dims ? static_cast<int>(dims->size()) : -1; }
  // Counts from the end if negative. Unknown when the rank is, or `axis` is outside it.
  Dim dim(int64_t axis) const {
    if (!dims || axis < -rank() || axis >= rank()) return {};
    return (*dims)[axis < 0 ? axis + rank() : axis];
  }
  // Nothing unless every size is a number.
  std::optional<Shape> StaticShape() const {
    if (!dims) return std::nullopt;
    Shape shape;
    for (const Dim& size : *dims) {
      if (!size.is_number()) return std::nullopt;
      shape.push_back(size.number());
    }
    return shape;
  }
  // Whether both are tensors of one shape for every input.
  bool SurelySameShape(const Type& other) const;
  // "float[batch,3,224,224]"
  std::string ToString() const;

  Kind kind = Kind::kUnknown;
  DType dtype = DType::kUndefined;      // Of a tensor.
  std::optional<Dims> dims;             // Of a tensor whose rank is known.
  std::optional<Dims> elements;         // Of a small integer tensor that is partly known.
  std::shared_ptr<const Type> content;  // Of a sequence or an optional.
  std::string other;                    // Of kOther (maps, sparse tensors): the TypeProto's bytes.
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_TYPE_H_
