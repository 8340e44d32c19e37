#include "compiler/ops/operands.h"

#include <numeric>
#include <vector>

#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/ir/polynomial.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

std::optional<Dims> ElementsOf(const Tensor& tensor) {
  // An unsigned 64-bit number may not fit a Dim.
  if (tensor.count() > kMaxKnownElements || tensor.dtype() == DType::kUint64) return std::nullopt;
  const std::optional<Ints> numbers = tensor.ToInts();
  return numbers ? std::optional(DimsOf(*numbers)) : std::nullopt;
}

}  // namespace

std::optional<Dims> KnownElements(const Value& value) {
  return value.constant() == nullptr ? value.type().elements : ElementsOf(*value.constant());
}

std::optional<Shape> Operands::shape(int index) const {
  if (const Tensor* known = tensor(index)) return known->shape();
  return has(index) ? type(index).StaticShape() : std::nullopt;
}

Dim Operands::dim(int index, int axis) const {
  const int known_rank = rank(index);
  if (axis < -known_rank || axis >= known_rank) return {};
  if (const Tensor* known = tensor(index)) return known->dim(axis < 0 ? axis + known_rank : axis);
  return Assuming(type(index).dim(axis), 0);
}

std::optional<Dims> Operands::elements(int index) const {
  if (const Tensor* known = tensor(index)) return ElementsOf(*known);
  return has(index) ? type(index).elements : std::nullopt;
}

absl::Status Operands::NotKnown(int index, std::string_view what) const {
  if (!has(index)) return Invalid("input ", index, " is missing");
  return Declined("the ", what, " of its input ", Quoted(node_->input(index)->name()),
                  " is not known ahead of time");
}

absl::StatusOr<int> Operands::KnownRank(int index) const {
  if (const int known = rank(index); known >= 0) return known;
  return NotKnown(index, "rank");
}

absl::StatusOr<Dims> Operands::KnownDims(int index) const {
  if (rank(index) < 0) return NotKnown(index, "shape");
  Dims dims(rank(index));
  for (int axis = 0; axis < std::ssize(dims); ++axis) dims[axis] = dim(index, axis);
  return dims;
}

absl::StatusOr<Shape> Operands::KnownShape(int index) const {
  if (std::optional<Shape> known = shape(index)) return *std::move(known);
  return NotKnown(index, "shape");
}

absl::StatusOr<const Tensor*> Operands::KnownTensor(int index) const {
  if (const Tensor* known = tensor(index)) return known;
  return NotKnown(index, "value");
}

absl::StatusOr<Ints> Operands::KnownInts(int index) const {
  if (tensor(index) == nullptr) {
    const std::optional<Dims> inferred = elements(index);
    if (inferred && AreNumbers(*inferred)) return FixedShape(*inferred);
  }
  FOLDC_ASSIGN_OR_RETURN(const Tensor* known, KnownTensor(index));
  if (std::optional<Ints> values = known->ToInts()) return *std::move(values);
  return Invalid("input ", index, " holds ", known->dtype(), ", not integers");
}

absl::StatusOr<double> Operands::KnownNumber(int index) const {
  FOLDC_ASSIGN_OR_RETURN(const Tensor* known, KnownTensor(index));
  if (known->count() != 1 || !IsNumeric(known->dtype())) {
    return Invalid("input ", index, " is ", known->dtype(), ShapeText(known->shape()),
                   ", not one number");
  }
  return ElementAsDouble(*known, 0);
}

absl::StatusOr<int64_t> Operands::KnownInt(int index) const {
  FOLDC_RETURN_IF_ERROR(KnownNumber(index).status());
  return ElementAsInt(*tensor(index), 0);
}

absl::StatusOr<Dims> Operands::Sizes(int index) const {
  if (tensor(index) != nullptr) {
    FOLDC_ASSIGN_OR_RETURN(const Ints numbers, KnownInts(index));
    return DimsOf(numbers);
  }
  if (std::optional<Dims> known = elements(index)) return *std::move(known);
  const std::optional<Shape> list = shape(index);
  if (!list || list->size() > 1 || Count(*list) > kMaxKnownElements)
    return NotKnown(index, "value");
  return Dims(Count(*list));
}

absl::StatusOr<Dim> Operands::Size(int index) const {
  if (tensor(index) != nullptr || !has(index)) return KnownInt(index);
  const std::optional<Dims> known = elements(index);
  return known && known->size() == 1 ? known->front() : Dim();
}

absl::StatusOr<int> Operands::Axis(int64_t fallback) const {
  FOLDC_ASSIGN_OR_RETURN(const int known_rank, KnownRank(0));
  return NormalizeAxis(attributes().Int("axis", fallback), known_rank);
}

absl::StatusOr<Ints> Operands::ListOf(std::string_view name, int index) const {
  if (has(index)) return KnownInts(index);
  return attributes().IntList(name);
}

absl::StatusOr<Dims> Operands::SizesOf(std::string_view name, int index) const {
  if (has(index)) return Sizes(index);
  return DimsOf(attributes().IntList(name));
}

absl::StatusOr<Ints> NormalizeAxes(IntSpan axes, int64_t rank) {
  Ints result(axes.begin(), axes.end());
  std::vector<bool> seen(rank);
  for (int64_t& axis : result) {
    FOLDC_ASSIGN_OR_RETURN(const int normal, NormalizeAxis(axis, rank));
    if (seen[normal]) return Invalid("axes ", ShapeText(axes), " name axis ", normal, " twice");
    seen[normal] = true;
    axis = normal;
  }
  return result;
}

Ints AllAxes(int64_t rank) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace foldc
