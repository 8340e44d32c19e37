#include "compiler/onnx/sparse_tensor.h"

#include <cstring>

#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/onnx/fields.h"

namespace foldc {

absl::StatusOr<Tensor> ReadSparseTensor(std::string_view proto, const ProtoSource& source) {
  Shape shape;
  for (WireReader reader(proto); reader.Next();) {
    if (reader.number() == SparseTensorField::kDims) reader.AppendIntegers(shape);
  }
  FOLDC_ASSIGN_OR_RETURN(const NamedTensor values,
                         ReadTensorProto(TextField(proto, SparseTensorField::kValues), source));
  const int64_t given = values.tensor.count();
  Ints indices;
  if (given > 0) {
    FOLDC_ASSIGN_OR_RETURN(const NamedTensor stored,
                           ReadTensorProto(TextField(proto, SparseTensorField::kIndices), source));
    indices = stored.tensor.ToInts().value_or(Ints());
  }
  const DType type = values.tensor.dtype();
  const std::optional<int64_t> count = CheckedCount(shape);
  if (!count || shape.size() > kMaxRank) return Invalid("its shape is negative or too large");
  if (BitsOf(type) < 8 || *count > kMaxFoldBytes / BytesOf(type)) {
    return Declined("foldc does not make a sparse ", type, ShapeText(shape), " dense");
  }
  // Each value has one position in the flat tensor, or one on each axis.
  const Shape axes = std::ssize(indices) == given ? Shape{*count} : shape;
  if (std::ssize(indices) != given * std::ssize(axes)) return Invalid("its indices do not fit");
  FOLDC_ASSIGN_OR_RETURN(Tensor dense, Tensor::Allocate(type, shape));
  std::memset(dense.mutable_bytes(), 0, dense.bytes().size());
  const int64_t width = BytesOf(type);
  const auto* index = indices.data();
  for (int64_t i = 0; i < given; ++i) {
    int64_t position = 0;
    for (const int64_t size : axes) {
      if (*index < 0 || *index >= size) return Invalid("its index ", *index, " is out of range");
      position = (position * size) + *index++;
    }
    std::memcpy(dense.mutable_bytes() + (position * width),
                values.tensor.bytes().data() + (i * width), width);
  }
  return dense;
}

}  // namespace foldc
