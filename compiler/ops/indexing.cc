#include "compiler/ops/indexing.h"

#include <algorithm>

#include "compiler/base/status.h"

namespace foldc {

absl::StatusOr<int64_t> NormalizeIndex(int64_t index, int64_t size) {
  if (index < -size || index >= size)
    return Invalid("index ", index, " is outside [", -size, ", ", size, ")");
  return index < 0 ? index + size : index;
}

absl::StatusOr<int> ReadElementsAxis(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Dims data, operands.KnownDims(0));
  FOLDC_ASSIGN_OR_RETURN(const Dims indices, operands.KnownDims(1));
  FOLDC_ASSIGN_OR_RETURN(const int axis, operands.Axis(0));
  bool fits = data.size() == indices.size();
  for (int i = 0; fits && i < std::ssize(data); ++i)
    fits = i == axis || !IsNegative(data[i] - indices[i]);
  if (!fits) return Invalid("indices ", ShapeText(indices), " do not fit data ", ShapeText(data));
  return axis;
}

absl::StatusOr<IndexTuples> ReadIndexTuples(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Dims data, operands.KnownDims(0));
  FOLDC_ASSIGN_OR_RETURN(const Dims indices, operands.KnownDims(1));
  const int64_t batch_dims = operands.attributes().Int("batch_dims", 0);
  if (!indices.empty() && !indices.back().is_number()) return operands.KnownShape(1).status();
  if (batch_dims < 0 || batch_dims >= std::ssize(indices) ||
      batch_dims + indices.back().number() > std::ssize(data) ||
      !MayEqual(DimSpan(data).first(batch_dims), DimSpan(indices).first(batch_dims))) {
    return Invalid("indices ", ShapeText(indices), " do not fit data ", ShapeText(data));
  }
  IndexTuples view{.batch_dims = static_cast<int>(batch_dims),
                   .depth = static_cast<int>(indices.back().number()),
                   .slices = Dims(indices.begin(), indices.end() - 1)};
  view.slices.insert(view.slices.end(), data.begin() + batch_dims + view.depth, data.end());
  return view;
}

absl::StatusOr<ScatterReduction> ReadScatterReduction(const Operands& operands) {
  const std::string_view name = operands.attributes().String("reduction", "none");
  if (name == "none") return ScatterReduction::kNone;
  if (name == "add") return ScatterReduction::kAdd;
  if (name == "mul") return ScatterReduction::kMul;
  if (name == "max") return ScatterReduction::kMax;
  if (name == "min") return ScatterReduction::kMin;
  return Invalid("reduction ", Quoted(name), " is not one that ONNX defines");
}

}  // namespace foldc
