#include <algorithm>
#include <cmath>

#include "compiler/ops/movement.h"
#include "compiler/ops/window.h"
#include "compiler/tensor/elements.h"
#include "passes/limits.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

// A Pad that only adds a known number around its input.
struct Border {
  Value* data;
  Ints begin;
  Ints end;
  double fill;
};

std::optional<Border> BorderOf(const Node& node) {
  const auto pad = ReadPad(node);
  if (!pad.ok() || pad->mode != PadView::Mode::kConstant || !pad->value ||
      !AreNumbers(pad->begin) || !AreNumbers(pad->end)) {
    return std::nullopt;
  }
  const auto crops = [](const Dim& amount) {
    return amount.Fixed() < 0 || amount.Fixed() > INT32_MAX;
  };
  if (std::ranges::any_of(pad->begin, crops) || std::ranges::any_of(pad->end, crops) ||
      !IsNumeric(pad->value->dtype())) {
    return std::nullopt;
  }
  return Border{node.input(0), FixedShape(pad->begin), FixedShape(pad->end),
                ElementAsDouble(*pad->value, 0)};
}

// Adds the border to the window's own padding. Fails if it pads the batch or the channels.
bool AddBorder(const Border& border, Window& window) {
  if (std::ssize(border.begin) != window.rank() + 2) return false;
  if (border.begin[0] + border.begin[1] + border.end[0] + border.end[1] != 0) return false;
  for (int axis = 0; axis < window.rank(); ++axis) {
    window.pads_begin[axis] = window.pads_begin[axis] + border.begin[axis + 2];
    window.pads_end[axis] = window.pads_end[axis] + border.end[axis + 2];
  }
  return true;
}

void ReadUnpadded(Node& node, const Border& border, const Window& window, Rewriter& rewriter) {
  node.mutable_attributes().Erase("auto_pad");
  node.mutable_attributes().Set("pads", FixedShape(window.Pads()));
  rewriter.SetInput(node, 0, border.data);
  rewriter.Changed(node);
}

// Runtimes refuse a pool whose window may hold nothing but padding.
bool EveryWindowMeetsInput(const Window& window) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t padding = Dim::Max(window.pads_begin[axis], window.pads_end[axis]).Fixed();
    if (window.dilations[axis] != 1 || padding >= window.kernel[axis]) return false;
  }
  return true;
}

// Whether an axis may be empty, and its padding still give a window. Runtimes refuse that too.
bool MayPoolNothing(const Border& border, const Window& window) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    const bool has_room =
        !IsNegative(window.pads_begin[axis] + window.pads_end[axis] - window.kernel[axis]);
    if (has_room && !border.data->type().dim(axis + 2).SurelyAtLeast(1)) return true;
  }
  return false;
}

// From opset 19, ONNX Runtime ends the counted part of axis i at pads[2 * i + 1].
bool IsMiscounted(const Node& average, const Window& window) {
  const auto pads = window.Pads();
  for (int axis = 0; axis < window.rank() && average.opset() >= 19; ++axis) {
    if (!(pads[(2 * axis) + 1] - pads[window.rank() + axis]).SurelyAtLeast(0)) return true;
  }
  return false;
}

bool NeverWinsMax(const Border& border, Rewriter& rewriter) {
  const DType type = border.data->dtype();
  // The lowest float beats minus infinity, and is what ONNX Runtime pads a pool with.
  const bool is_least = IsFloat(type)
                            ? border.fill == -INFINITY && !LimitsOf(rewriter).suits_onnx_runtime
                            : border.fill <= LowestOf(type);
  const Node* producer = border.data->producer();
  return is_least ||
         (border.fill <= 0 && producer != nullptr && IsAnyOf(*producer, "Relu Abs Sigmoid"));
}

}  // namespace

bool MergePads(Node& node, Rewriter& rewriter) {
  const Node* feeder = SoleFeeder(node, 0, "Pad", rewriter);
  if (feeder == nullptr) return false;
  const std::optional<Border> inner = BorderOf(*feeder);
  const std::optional<Border> outer = BorderOf(node);
  if (!inner || !outer || inner->begin.size() != outer->begin.size() ||
      !ReadPad(node)->value->IsIdenticalTo(*ReadPad(*feeder)->value)) {
    return false;
  }
  const size_t rank = inner->begin.size();
  Ints pads(2 * rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    pads[axis] = inner->begin[axis] + outer->begin[axis];
    pads[rank + axis] = inner->end[axis] + outer->end[axis];
  }
  if (node.opset() < 11) {
    node.mutable_attributes().Set("pads", pads);
    rewriter.SetInput(node, 0, inner->data);
  } else {
    Value* const inputs[] = {inner->data, rewriter.Constant(Tensor::Vector(pads), "pads"),
                             node.input(2)};
    rewriter.SetInputs(node, ValueSpan(inputs, node.input(2) == nullptr ? 2 : 3));
  }
  rewriter.Changed(node);
  return true;
}

bool FusePadIntoConv(Node& node, Rewriter& rewriter) {
  const Node* pad = Feeder(node, 0, "Pad", rewriter);
  if (pad == nullptr) return false;
  const std::optional<Border> border = BorderOf(*pad);
  if (!border || border->fill != 0) {
    return rewriter.Missed(*pad, "a Conv can only pad with zeros, and cannot crop");
  }
  auto window = ReadConv(node);
  if (!window.ok()) return rewriter.Missed(*pad, window.status().message());
  if (!AreNumbers(window->Pads())) return rewriter.Missed(*pad, "auto_pad depends on a free size");
  if (!AddBorder(*border, *window)) return rewriter.Missed(*pad, "it pads the batch or channels");
  ReadUnpadded(node, *border, *window, rewriter);
  return true;
}

bool FusePadIntoPool(Node& node, Rewriter& rewriter) {
  const Node* pad = Feeder(node, 0, "Pad", rewriter);
  if (pad == nullptr) return false;
  const std::optional<Border> border = BorderOf(*pad);
  auto window = ReadPool(node);
  if (!border || !window.ok() || !AreNumbers(window->Pads())) return false;
  if (window->ceil_mode) return rewriter.Missed(*pad, "the pool's ceil_mode tells pads from data");
  const bool is_max = node.Is("MaxPool");
  if (is_max && node.output(1) != nullptr) {
    return rewriter.Missed(*pad, "the MaxPool's indices count the padding");
  }
  if (is_max && !NeverWinsMax(*border, rewriter)) {
    return rewriter.Missed(*pad, "its value may win a maximum, which a MaxPool's padding cannot");
  }
  if (!is_max && (border->fill != 0 || (window->HasPadding() && !window->count_include_pad))) {
    return rewriter.Missed(*pad, "the AveragePool's own padding counts differently");
  }
  if (!AddBorder(*border, *window)) return rewriter.Missed(*pad, "it pads the batch or channels");
  if (!EveryWindowMeetsInput(*window) || MayPoolNothing(*border, *window)) {
    return rewriter.Missed(*pad, "a window might hold nothing but padding");
  }
  if (!is_max && LimitsOf(rewriter).suits_onnx_runtime && IsMiscounted(node, *window)) {
    return rewriter.Missed(*pad, "ONNX Runtime would not count all of these pads");
  }
  if (!is_max) node.mutable_attributes().Set("count_include_pad", int64_t{1});
  ReadUnpadded(node, *border, *window, rewriter);
  return true;
}

}  // namespace foldc
