// Nodes that hand their input on unchanged.
#include <algorithm>
#include <cstdint>

#include "compiler/ops/movement.h"
#include "compiler/ops/sizes.h"
#include "compiler/ops/window.h"
#include "compiler/tensor/elements.h"
#include "passes/simplify/build.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

bool Bypass(Node& node, Rewriter& rewriter) {
  if (node.output() == nullptr || !node.output()->is_used()) return false;
  return ReplaceNode(node, node.input(0), rewriter);
}

bool KeepsShape(const Node& node) {
  return node.output() != nullptr && node.output()->type().SurelySameShape(node.input(0)->type());
}

bool AllAre(IntSpan values, int64_t expected) {
  return std::ranges::all_of(values, [&](int64_t value) { return value == expected; });
}

bool TakesWholeAxis(const SliceRange& range, const Dim& size) {
  if (size.is_number()) {
    const SliceAxis axis = ClampSlice(range, size.number());
    return axis.size == size.number() && axis.step == 1;
  }
  return range.start == 0 && range.step == 1 && range.end >= kPastAnyEnd;
}

bool SlicesForward(const Node& slice) {
  if (slice.input(4) == nullptr) return true;
  const std::optional<Ints> steps = slice.input(4)->ConstantInts();
  return steps && std::ranges::all_of(*steps, [](int64_t step) { return step > 0; });
}

}  // namespace

bool RemoveIdentity(Node& node, Rewriter& rewriter) { return Bypass(node, rewriter); }

bool RemoveDropout(Node& node, Rewriter& rewriter) {
  if (node.input(2) != nullptr && ScalarOf(node.input(2)) != 0) {
    return rewriter.Missed(node, "it may be in training mode");
  }
  return Bypass(node, rewriter);  // The node stays only if its mask is read.
}

bool RemoveNoOpReshape(Node& node, Rewriter& rewriter) {
  return KeepsShape(node) && Bypass(node, rewriter);
}

bool RemoveNoOpSlice(Node& node, Rewriter& rewriter) {
  if (KeepsShape(node) && SlicesForward(node)) return Bypass(node, rewriter);
  const auto ranges = ReadSliceRanges(node);
  const auto is_whole = [&](const SliceRange& range) {
    return TakesWholeAxis(range, node.input(0)->type().dim(range.axis));
  };
  return ranges.ok() && std::ranges::all_of(*ranges, is_whole) && Bypass(node, rewriter);
}

bool RemoveNoOpGather(Node& node, Rewriter& rewriter) {
  if (node.input(1)->rank() != 1 || !KeepsShape(node)) return false;
  const std::optional<Ints> indices = node.input(1)->ConstantInts();
  if (!indices) return false;
  for (int64_t i = 0; i < std::ssize(*indices); ++i) {
    if ((*indices)[i] != i) return false;
  }
  return Bypass(node, rewriter);
}

bool RemoveNoOpPad(Node& node, Rewriter& rewriter) {
  const auto pad = ReadPad(node);
  return pad.ok() && pad->begin == Dims(pad->begin.size(), 0) && pad->end == pad->begin &&
         Bypass(node, rewriter);
}

bool RemoveNoOpPool(Node& node, Rewriter& rewriter) {
  const auto window = ReadPool(node);
  return window.ok() && AllAre(window->kernel, 1) && AllAre(window->strides, 1) &&
         !window->HasPadding() && Bypass(node, rewriter);
}

bool RemoveNoOpResize(Node& node, Rewriter& rewriter) {
  if (!KeepsShape(node)) return false;
  const std::string_view coordinates =
      node.attributes().String("coordinate_transformation_mode", "");
  if (coordinates == "tf_crop_and_resize" || coordinates == "tf_half_pixel_for_nn" ||
      node.attributes().String("keep_aspect_ratio_policy", "stretch") != "stretch") {
    return false;
  }
  // A scale of 1.1 keeps a small shape and still moves the samples.
  if (node.input(3) == nullptr) {
    const Value* scales = node.input(node.opset() < 11 ? 1 : 2);
    if (scales == nullptr || scales->constant() == nullptr) return false;
    if (UniformValue(*scales->constant()) != 1) return false;
  }
  return Bypass(node, rewriter);
}

bool RemoveLoneOperand(Node& node, Rewriter& rewriter) {
  const int parts = node.Is("Split") ? node.num_outputs() : node.num_inputs();
  return parts == 1 && (!node.Is("Split") || KeepsShape(node)) && Bypass(node, rewriter);
}

}  // namespace foldc
