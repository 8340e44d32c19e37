#include "compiler/ops/window.h"

#include <algorithm>
#include <string_view>

#include "compiler/base/status.h"

namespace foldc {
namespace {

// Keeps the arithmetic on a window far from overflow.
constexpr int64_t kMaxWindowValue = (int64_t{1} << 31) - 1;

enum class AutoPad : uint8_t { kExplicit, kValid, kSameUpper, kSameLower };

bool IsSame(AutoPad mode) { return mode == AutoPad::kSameUpper || mode == AutoPad::kSameLower; }

absl::StatusOr<AutoPad> ReadAutoPad(const Operands& operands) {
  const std::string_view mode = operands.attributes().String("auto_pad", "");
  if (mode.empty() || mode == "NOTSET") return AutoPad::kExplicit;
  if (mode == "VALID") return AutoPad::kValid;
  if (mode == "SAME_UPPER") return AutoPad::kSameUpper;
  if (mode == "SAME_LOWER") return AutoPad::kSameLower;
  return Invalid("auto_pad ", Quoted(mode), " is not one that ONNX defines");
}

absl::Status CheckList(std::string_view name, IntSpan values, size_t length, int64_t lowest) {
  if (values.size() != length) {
    return Invalid(name, " ", ShapeText(values), " should have ", length, " entries");
  }
  for (const int64_t value : values) {
    if (value < lowest || value > kMaxWindowValue) {
      return Invalid(name, " ", ShapeText(values), " has an entry outside [", lowest, ", 2^31)");
    }
  }
  return absl::OkStatus();
}

// An absent or empty attribute is all `lowest`.
absl::StatusOr<Ints> ReadList(const Operands& operands, std::string_view name, size_t length,
                              int64_t lowest) {
  Ints values = operands.attributes().IntList(name);
  if (values.empty()) values.assign(length, lowest);
  FOLDC_RETURN_IF_ERROR(CheckList(name, values, length, lowest));
  return values;
}

absl::StatusOr<Window> ReadAttributes(const Operands& operands, Ints kernel) {
  const size_t rank = kernel.size();
  if (rank == 0) return Invalid("its kernel has no spatial axes");
  FOLDC_RETURN_IF_ERROR(CheckList("kernel", kernel, rank, 1));
  Window window{.output = Dims(rank), .kernel = std::move(kernel)};
  FOLDC_ASSIGN_OR_RETURN(window.strides, ReadList(operands, "strides", rank, 1));
  FOLDC_ASSIGN_OR_RETURN(window.dilations, ReadList(operands, "dilations", rank, 1));
  FOLDC_ASSIGN_OR_RETURN(const Ints pads, ReadList(operands, "pads", 2 * rank, 0));
  window.pads_begin.assign(pads.begin(), pads.begin() + window.rank());
  window.pads_end.assign(pads.begin() + window.rank(), pads.end());
  return window;
}

absl::StatusOr<Window> ReadOverInput(const Operands& operands, Ints kernel) {
  FOLDC_ASSIGN_OR_RETURN(Window window, ReadAttributes(operands, std::move(kernel)));
  if (operands.rank(0) >= 0 && operands.rank(0) != window.rank() + 2) {
    return Invalid("its input has rank ", operands.rank(0), ", but kernel ",
                   ShapeText(window.kernel), " needs rank ", window.rank() + 2);
  }
  window.batch = operands.dim(0, 0);
  window.in_channels = operands.dim(0, 1);
  for (int axis = 0; axis < window.rank(); ++axis)
    window.input.push_back(operands.dim(0, axis + 2));
  return window;
}

void SplitPadding(Window& window, int axis, const Dim& total, bool more_at_end) {
  const Dim half = total.FloorDividedBy(2);
  window.pads_begin[axis] = more_at_end ? half : total - half;
  window.pads_end[axis] = total - window.pads_begin[axis];
}

absl::Status PadToSame(Window& window, int axis, AutoPad mode) {
  const int64_t stride = window.strides[axis];
  window.output[axis] = CeilDiv(window.input[axis], stride);
  const Dim shortfall = stride == 1 ? 0 : (window.output[axis] * stride) - window.input[axis];
  SplitPadding(window, axis, Dim::Max(shortfall + (window.Extent(axis) - stride), 0),
               mode == AutoPad::kSameUpper);
  return absl::OkStatus();
}

absl::Status CountPositions(const Operands& operands, Window& window, int axis) {
  const int64_t stride = window.strides[axis];
  const Dim before_end_pad = window.input[axis] + window.pads_begin[axis];
  const int64_t overhang = window.pads_end[axis].Fixed() - window.Extent(axis);
  const Dim room = before_end_pad + overhang;
  // ONNX Runtime and ONNX's library divide towards zero, so a pool keeps one clipped window.
  if (IsNegative(room) && !window.ceil_mode && operands.node().op().type.ends_with("Pool") &&
      room.number() > -2 * stride) {
    window.output[axis] = (room.number() / stride) + 1;
    // Before opset 19, an average that counts the padding counts the whole of that window.
    if (operands.opset() < 19) window.pads_end[axis] = window.pads_end[axis] - room;
    return absl::OkStatus();
  }
  if (IsNegative(room + (window.ceil_mode ? stride - 1 : 0))) {
    // Runtimes differ: some give one clipped window, some none, some an error.
    return Declined("its window of ", window.Extent(axis), " is larger than its padded input of ",
                    room.number() + window.Extent(axis), " on axis ", axis + 2);
  }
  // Rounding up adds no last window that would start in the end's padding.
  const int64_t reach = std::max(overhang, std::min<int64_t>(overhang + stride, 0));
  window.output[axis] =
      window.ceil_mode ? CeilDiv(before_end_pad + reach, stride) : room.FloorDividedBy(stride) + 1;
  return absl::OkStatus();
}

absl::Status ResolveOutput(const Operands& operands, Window& window) {
  FOLDC_ASSIGN_OR_RETURN(const AutoPad mode, ReadAutoPad(operands));
  for (int axis = 0; axis < window.rank(); ++axis) {
    if (mode == AutoPad::kValid) SplitPadding(window, axis, 0, true);
    FOLDC_RETURN_IF_ERROR(IsSame(mode) ? PadToSame(window, axis, mode)
                                       : CountPositions(operands, window, axis));
  }
  return absl::OkStatus();
}

absl::StatusOr<Window> ReadWeighted(const Operands& operands, int weight, bool transposed) {
  FOLDC_ASSIGN_OR_RETURN(const Shape shape, operands.KnownShape(weight));
  if (shape.size() < 3) return Invalid("its weight ", ShapeText(shape), " has no spatial axes");
  const Ints kernel(shape.begin() + 2, shape.end());
  if (const Ints stated = operands.attributes().IntList("kernel_shape");
      !stated.empty() && stated != kernel) {
    return Invalid("kernel_shape ", ShapeText(stated), " is not that of weight ", ShapeText(shape));
  }
  FOLDC_ASSIGN_OR_RETURN(Window window, ReadOverInput(operands, kernel));
  window.groups = operands.attributes().Int("group", 1);
  if (window.groups < 1 || window.groups > kMaxWindowValue || shape[0] % window.groups != 0) {
    return Invalid("weight ", ShapeText(shape), " does not divide into ", window.groups, " groups");
  }
  const int64_t in_channels = transposed ? shape[0] : shape[1] * window.groups;
  if (!MayEqual(window.in_channels, in_channels)) {
    return Invalid("its input has ", window.in_channels.number(), " channels, but weight ",
                   ShapeText(shape), " in ", window.groups, " group(s) needs ", in_channels);
  }
  window.in_channels = in_channels;
  window.out_channels = transposed ? shape[1] * window.groups : shape[0];
  return window;
}

// `wanted` is the size that output_shape asks for, or -1.
absl::Status ResolveTransposed(Window& window, int axis, AutoPad mode, int64_t wanted,
                               int64_t extra) {
  const Dim& size = window.input[axis];
  const int64_t stride = window.strides[axis];
  const int64_t overhang = window.Extent(axis) + extra - stride;  // Beyond size * stride.
  if (size.number() > kMaxWindowValue) return Declined("its input is too large");
  if (wanted >= 0 || IsSame(mode)) {
    const Dim total = wanted >= 0 ? (size * stride) + overhang - wanted : overhang;
    SplitPadding(window, axis, Dim::Max(total, 0), mode == AutoPad::kSameUpper);
    if (wanted >= 0) window.pads_end[axis] = total - window.pads_begin[axis];
  } else if (mode == AutoPad::kValid) {
    SplitPadding(window, axis, 0, true);
  }
  window.pads_end[axis] = window.pads_end[axis] - extra;
  window.output[axis] =
      ((size - 1) * stride) + window.Extent(axis) - window.pads_begin[axis] - window.pads_end[axis];
  if (IsNegative(window.output[axis])) return Invalid("its pads leave nothing of axis ", axis + 2);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FixedWindow> Fixed(const absl::StatusOr<Window>& window) {
  if (!window.ok()) return window.status();
  return FixedWindow{.batch = window->batch.Fixed(),
                     .in_channels = window->in_channels.Fixed(),
                     .out_channels = window->out_channels.Fixed(),
                     .groups = window->groups,
                     .input = FixedShape(window->input),
                     .output = FixedShape(window->output),
                     .kernel = window->kernel,
                     .strides = window->strides,
                     .dilations = window->dilations,
                     .pads_begin = FixedShape(window->pads_begin),
                     .pads_end = FixedShape(window->pads_end),
                     .ceil_mode = window->ceil_mode,
                     .count_include_pad = window->count_include_pad,
                     .column_major = window->column_major,
                     .p = window->p};
}

int64_t TapsAveraged(const FixedWindow& window, int axis, int64_t position) {
  const int64_t start = (position * window.strides[axis]) - window.pads_begin[axis];
  const auto taps_before = [&](int64_t edge) {
    return std::min(window.kernel[axis],
                    CeilDiv(std::max<int64_t>(edge - start, 0), window.dilations[axis]));
  };
  if (window.count_include_pad) return taps_before(window.input[axis] + window.pads_end[axis]);
  return taps_before(window.input[axis]) - taps_before(0);
}

absl::StatusOr<Window> ReadConv(const Operands& operands, int weight) {
  FOLDC_ASSIGN_OR_RETURN(Window window, ReadWeighted(operands, weight, /*transposed=*/false));
  FOLDC_RETURN_IF_ERROR(ResolveOutput(operands, window));
  return window;
}

absl::StatusOr<Window> ReadConvTranspose(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(Window window, ReadWeighted(operands, 1, /*transposed=*/true));
  const size_t rank = window.kernel.size();
  FOLDC_ASSIGN_OR_RETURN(const AutoPad mode, ReadAutoPad(operands));
  FOLDC_ASSIGN_OR_RETURN(const Ints extra, ReadList(operands, "output_padding", rank, 0));
  Ints wanted = operands.attributes().IntList("output_shape");
  if (wanted.size() == rank + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty()) FOLDC_RETURN_IF_ERROR(CheckList("output_shape", wanted, rank, 0));
  for (int axis = 0; axis < window.rank(); ++axis) {
    FOLDC_RETURN_IF_ERROR(
        ResolveTransposed(window, axis, mode, wanted.empty() ? -1 : wanted[axis], extra[axis]));
  }
  return window;
}

absl::StatusOr<Window> ReadPool(const Operands& operands) {
  Ints kernel = operands.attributes().IntList("kernel_shape");
  if (operands.node().op().type.find("Global") != std::string::npos) {
    FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
    for (int axis = 2; axis < rank; ++axis) {
      kernel.push_back(operands.dim(0, axis).number());
      if (kernel.back() <= 0) return Declined("its input's spatial sizes are not known, or are 0");
    }
  }
  FOLDC_ASSIGN_OR_RETURN(Window window, ReadOverInput(operands, std::move(kernel)));
  window.out_channels = window.in_channels;
  window.ceil_mode = operands.attributes().Int("ceil_mode", 0) != 0;
  window.count_include_pad = operands.attributes().Int("count_include_pad", 0) != 0;
  window.column_major = operands.attributes().Int("storage_order", 0) != 0;
  window.p = operands.attributes().Int("p", 2);
  FOLDC_RETURN_IF_ERROR(ResolveOutput(operands, window));
  return window;
}

absl::StatusOr<Window> ReadCol2Im(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Dims columns, operands.KnownDims(0));
  FOLDC_ASSIGN_OR_RETURN(Ints block, operands.KnownInts(2));
  FOLDC_ASSIGN_OR_RETURN(Window window, ReadAttributes(operands, std::move(block)));
  FOLDC_ASSIGN_OR_RETURN(window.input, operands.Sizes(1));
  Ints numbers;
  for (const Dim& size : window.input) numbers.push_back(size.is_number() ? size.number() : 0);
  FOLDC_RETURN_IF_ERROR(CheckList("image_shape", numbers, window.kernel.size(), 0));
  FOLDC_RETURN_IF_ERROR(ResolveOutput(operands, window));
  const std::optional<int64_t> taps = CheckedCount(window.kernel);
  if (columns.size() != 3 || !taps ||
      !MayEqual(columns[1].FloorDividedBy(*taps) * *taps, columns[1]) ||
      (AreNumbers(window.output) && Count(window.output).is_unknown()) ||
      !MayEqual(Count(window.output), columns[2])) {
    return Invalid("its input ", ShapeText(columns), " does not hold ", ShapeText(window.output),
                   " blocks of ", ShapeText(window.kernel));
  }
  window.batch = columns[0];
  window.in_channels = window.out_channels = columns[1].FloorDividedBy(*taps);
  return window;
}

}  // namespace foldc
