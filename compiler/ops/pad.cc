#include <algorithm>
#include <string_view>

#include "compiler/base/status.h"
#include "compiler/ops/movement.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

absl::StatusOr<PadView::Mode> ReadMode(const Operands& operands) {
  const std::string_view mode = operands.attributes().String("mode", "constant");
  if (mode == "constant") return PadView::Mode::kConstant;
  if (mode == "reflect") return PadView::Mode::kReflect;
  if (mode == "edge") return PadView::Mode::kEdge;
  if (mode == "wrap") return PadView::Mode::kWrap;
  return Invalid("mode ", Quoted(mode), " is not one that ONNX defines");
}

absl::StatusOr<std::optional<Tensor>> ReadValue(const Operands& operands) {
  const DType type = operands.dtype(0);
  if (operands.has(2)) {
    const Tensor* value = operands.tensor(2);
    if (value == nullptr) return std::nullopt;
    if (value->count() > 1 || (type != DType::kUndefined && value->dtype() != type)) {
      return Invalid("its constant_value is not one ", type);
    }
    if (value->count() == 1) return value->Reshaped({});
  }
  if (type == DType::kString) return Tensor::OfStrings({}, {""});
  if (!IsNumeric(type)) return Declined("its element type is not known, or is complex");
  return MakeScalar(type, operands.attributes().Float("value", 0));
}

int64_t Modulo(int64_t value, int64_t period) { return ((value % period) + period) % period; }

}  // namespace

Dim PadView::Kept(int axis, const Dim& input_size) const {
  return input_size + Dim::Min(begin[axis], 0) + Dim::Min(end[axis], 0);
}

int64_t PadView::Source(int axis, int64_t position, int64_t input_size) const {
  const int64_t first = std::max<int64_t>(-begin[axis].Fixed(), 0);
  const int64_t kept = Kept(axis, input_size).Fixed();
  const int64_t offset = position - begin[axis].Fixed() - first;
  if (offset >= 0 && offset < kept) return first + offset;
  if (mode == Mode::kConstant) return -1;
  if (mode == Mode::kEdge || kept == 1) return first + std::clamp<int64_t>(offset, 0, kept - 1);
  if (mode == Mode::kWrap) return first + Modulo(offset, kept);
  const int64_t phase = Modulo(offset, 2 * (kept - 1));
  return first + (phase < kept ? phase : (2 * (kept - 1)) - phase);
}

absl::StatusOr<PadView> ReadPad(const Operands& operands) {
  PadView view;
  FOLDC_ASSIGN_OR_RETURN(view.mode, ReadMode(operands));
  FOLDC_ASSIGN_OR_RETURN(view.value, ReadValue(operands));
  FOLDC_ASSIGN_OR_RETURN(const Dims pads, operands.SizesOf("pads", 1));
  int64_t rank = operands.rank(0) < 0 ? std::ssize(pads) / 2 : operands.rank(0);
  Ints axes = AllAxes(rank);
  if (operands.has(3)) {
    FOLDC_ASSIGN_OR_RETURN(rank, operands.KnownRank(0));
    FOLDC_ASSIGN_OR_RETURN(axes, operands.KnownInts(3));
    FOLDC_ASSIGN_OR_RETURN(axes, NormalizeAxes(axes, rank));
  }
  constexpr int64_t kMaxPad = int64_t{1} << 56;
  if (pads.size() != 2 * axes.size() || std::ranges::any_of(pads, [](const Dim& pad) {
        return pad.number() < -kMaxPad || pad.number() > kMaxPad;
      })) {
    return Invalid("pads ", ShapeText(pads), " do not fit ", axes.size(), " axes");
  }
  view.begin.assign(rank, 0);
  view.end.assign(rank, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    view.begin[axes[i]] = pads[i];
    view.end[axes[i]] = pads[axes.size() + i];
  }
  return view;
}

absl::StatusOr<Dims> PaddedShape(const PadView& pad, DimSpan input) {
  Dims output;
  for (int axis = 0; axis < std::ssize(input); ++axis) {
    output.push_back(input[axis] + pad.begin[axis] + pad.end[axis]);
    const bool copies = pad.mode != PadView::Mode::kConstant && output.back().SurelyAtLeast(1);
    if (IsNegative(output.back()) || (copies && IsNegative(pad.Kept(axis, input[axis]) - 1))) {
      return Invalid("its pads leave nothing of axis ", axis, " of ", ShapeText(input));
    }
  }
  return output;
}

}  // namespace foldc
