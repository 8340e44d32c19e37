#include <algorithm>

#include "compiler/base/status.h"
#include "compiler/ops/movement.h"

namespace foldc {
namespace {

absl::StatusOr<int64_t> ReadConcatAxis(const Operands& operands, int num_parts) {
  if (!IsConcatV2(operands.node())) {
    if (const auto* axis = operands.attributes().Find<int64_t>("axis")) return *axis;
    return Invalid("it has no attribute \"axis\"");
  }
  const DType type = operands.dtype(num_parts);
  if (type != DType::kUndefined && type != DType::kInt32 && type != DType::kInt64) {
    return Invalid("its last input, the axis, is ", type, " and not int32 or int64");
  }
  if (operands.has(num_parts) && operands.tensor(num_parts) == nullptr) {
    return WithRemedy(Declined("its axis ", Quoted(operands.node().input(num_parts)->name()),
                               " is not a constant"),
                      "give the input that it depends on a value with --input-value");
  }
  return operands.KnownInt(num_parts);
}

absl::Status CheckConcatTypes(const Operands& operands, int num_parts) {
  DType common = DType::kUndefined;
  for (int i = 0; i < num_parts; ++i) {
    if (!operands.has(i)) return Invalid("input ", i, " is missing");
    const DType type = operands.dtype(i);
    if (common == DType::kUndefined) common = type;
    if (type != DType::kUndefined && type != common) {
      return Invalid("input ", i, " is ", type, ", but earlier inputs are ", common);
    }
  }
  return absl::OkStatus();
}

// Converters leave these for lists that were empty, whatever the other parts' rank.
bool IsEmptyVector(const Operands& operands, int index) {
  return operands.rank(index) == 1 && operands.dim(index, 0).Is(0);
}

absl::StatusOr<int> ConcatRank(const Operands& operands, IntSpan inputs) {
  auto undecided = static_cast<int>(inputs[0]);
  for (const int64_t input : inputs) {
    const auto i = static_cast<int>(input);
    if (operands.rank(i) < 0) undecided = i;
    if (operands.rank(i) >= 0 && !IsEmptyVector(operands, i)) return operands.rank(i);
  }
  return operands.KnownRank(undecided);
}

absl::Status AddConcatPart(const Operands& operands, int index, ConcatView& view) {
  if (IsEmptyVector(operands, index)) return absl::OkStatus();
  const int rank = static_cast<int>(view.output.size());
  if (operands.rank(index) >= 0 && operands.rank(index) != rank) {
    return Invalid("input ", index, " has rank ", operands.rank(index), ", but others have rank ",
                   rank);
  }
  const bool is_empty = operands.dim(index, view.axis).Is(0);
  // Beside other parts, runtimes do not look at the sizes of an empty one.
  for (int axis = 0; axis < rank && (!is_empty || view.parts.empty()); ++axis) {
    const Dim size = operands.dim(index, axis);
    Dim& total = view.output[axis];
    if (axis != view.axis && view.parts.empty() && !MayEqual(size, total)) total = size;
    if (axis != view.axis && !MayEqual(size, total)) {
      return Invalid("input ", index, " has size ", size.number(), " on axis ", axis,
                     ", but earlier inputs have ", total.number(), "; only axis ", view.axis,
                     " may differ");
    }
    total = axis == view.axis ? total + size : BetterKnown(total, size);
  }
  if (!is_empty) view.parts.push_back(index);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ConcatView> ReadConcat(const Operands& operands) {
  const int num_parts = operands.node().num_inputs() - (IsConcatV2(operands.node()) ? 1 : 0);
  if (num_parts < 1) return Invalid("it has nothing to concatenate");
  FOLDC_RETURN_IF_ERROR(CheckConcatTypes(operands, num_parts));
  FOLDC_ASSIGN_OR_RETURN(const int64_t axis, ReadConcatAxis(operands, num_parts));
  return ReadConcatOf(operands, AllAxes(num_parts), axis);
}

absl::StatusOr<ConcatView> ReadConcatOf(const Operands& operands, IntSpan inputs, int64_t axis) {
  if (inputs.empty()) return Invalid("it has nothing to concatenate");
  FOLDC_ASSIGN_OR_RETURN(const int rank, ConcatRank(operands, inputs));
  ConcatView view{.num_parts = static_cast<int>(inputs.size()), .output = Dims(rank)};
  FOLDC_ASSIGN_OR_RETURN(view.axis, NormalizeAxis(axis, rank));
  view.output[view.axis] = 0;
  for (const int64_t input : inputs) {
    FOLDC_RETURN_IF_ERROR(AddConcatPart(operands, static_cast<int>(input), view));
  }
  return view;
}

}  // namespace foldc
