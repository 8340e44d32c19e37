// Cutting what was joined, and joining what was cut.
#include <algorithm>
#include <vector>

#include "compiler/ops/movement.h"
#include "passes/simplify/build.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"
#include "passes/simplify/slices.h"

namespace foldc {
namespace {

// Of a Split, a Concat or a Gather; -1 if the rank that it takes is not known.
int64_t AxisOf(const Node& node) {
  const int64_t axis = node.attributes().Int("axis", 0);
  if (axis >= 0) return axis;
  const int rank = node.Is("Concat") ? node.output()->rank() : node.input(0)->rank();
  return rank < 0 ? -1 : axis + rank;
}

// Adjacent inputs of a Concat that together are `value`.
struct Rejoined {
  Value* value = nullptr;
  int count = 1;
};

Rejoined RejoinSplit(const Node& concat, int first, const Rewriter& rewriter) {
  if (concat.input(first)->output_index() != 0) return {};
  const Node* split = Feeder(concat, first, "Split", rewriter);
  if (split == nullptr || AxisOf(*split) != AxisOf(concat)) return {};
  if (concat.inputs().subspan(first, split->num_outputs()) != split->outputs()) return {};
  return {.value = split->input(0), .count = split->num_outputs()};
}

Rejoined RejoinSlices(const Node& concat, int first, Rewriter& rewriter) {
  Value* source = nullptr;
  Stretch whole;
  int count = 0;
  bool all_go = true;
  while (const Node* slice = Feeder(concat, first + count, "Slice", rewriter)) {
    const std::optional<Stretch> next = StretchOf(*slice);
    if (!next || next->axis != AxisOf(concat)) break;
    if (count == 0) {
      source = slice->input(0);
      whole = *next;
    } else if (slice->input(0) != source || next->begin != whole.end) {
      break;
    }
    whole.end = next->end;
    all_go = all_go && slice->output()->has_one_use();
    ++count;
  }
  if (count < 2) return {};
  if (whole.begin == 0 && source->type().dim(whole.axis).Is(whole.end)) return {source, count};
  if (!all_go) return {.count = count};
  const SliceRange range = {.axis = whole.axis, .start = whole.begin, .end = whole.end};
  return {.value = EmitSlice(source, {range}, rewriter), .count = count};
}

std::optional<Stretch> StretchOfGather(const Node& gather) {
  const std::optional<double> index = ScalarOf(gather.input(1));
  const int64_t axis = AxisOf(gather);
  const Dim size = gather.input(0)->type().dim(axis);
  if (!index || axis < 0 || gather.input(1)->rank() > 1 || !size.is_number()) return std::nullopt;
  if (std::abs(*index) > static_cast<double>(size.number())) return std::nullopt;
  const int64_t position = static_cast<int64_t>(*index) + (*index < 0 ? size.number() : 0);
  return Stretch{.axis = static_cast<int>(axis), .begin = position, .end = position + 1};
}

}  // namespace

bool CancelSplitThenConcat(Node& node, Rewriter& rewriter) {
  if (AxisOf(node) < 0) return false;
  std::vector<Value*> parts;
  for (int i = 0; i < node.num_inputs();) {
    Rejoined rejoined = RejoinSplit(node, i, rewriter);
    if (rejoined.value == nullptr) rejoined = RejoinSlices(node, i, rewriter);
    if (rejoined.value != nullptr) {
      parts.push_back(rejoined.value);
    } else {
      std::ranges::copy(node.inputs().subspan(i, rejoined.count), std::back_inserter(parts));
    }
    i += rejoined.count;
  }
  if (parts.size() == node.inputs().size()) return false;
  rewriter.SetInputs(node, parts);
  return true;
}

bool CancelConcatThenSplit(Node& node, Rewriter& rewriter) {
  const Node* concat = Feeder(node, 0, "Concat", rewriter);
  const int64_t axis = AxisOf(node);
  if (concat == nullptr || axis < 0 || AxisOf(*concat) != axis) return false;
  if (concat->num_inputs() != node.num_outputs()) return false;
  for (int i = 0; i < node.num_outputs(); ++i) {
    if (node.output(i) == nullptr || concat->input(i)->rank() != node.output(i)->rank() ||
        !node.output(i)->type().dim(axis).SurelyEquals(concat->input(i)->type().dim(axis))) {
      return rewriter.Missed(node, "it cuts elsewhere than the Concat before it joins");
    }
  }
  for (int i = 0; i < node.num_outputs(); ++i) rewriter.Replace(node.output(i), concat->input(i));
  return true;
}

bool PickConcatPart(Node& node, Rewriter& rewriter) {
  constexpr int kMostParts = 256;  // Each reader walks them.
  const Node* concat = Feeder(node, 0, "Concat", rewriter);
  if (concat == nullptr || concat->num_inputs() > kMostParts) return false;
  std::optional<Stretch> wanted = node.Is("Slice") ? StretchOf(node) : StretchOfGather(node);
  if (!wanted || wanted->axis != AxisOf(*concat)) return false;
  for (Value* part : concat->inputs()) {
    const Dim size = part->type().dim(wanted->axis);
    if (!size.is_number() || wanted->begin < 0) return false;
    if (wanted->end > size.number()) {
      wanted->begin -= size.number();
      wanted->end -= size.number();
      continue;
    }
    const bool is_whole = wanted->end - wanted->begin == size.number();
    if (node.Is("Gather") && node.input(1)->rank() == 0) {
      return is_whole &&
             ReplaceNode(node, EmitWithAxes("Squeeze", part, {wanted->axis}, rewriter), rewriter);
    }
    const SliceRange range = {.axis = wanted->axis, .start = wanted->begin, .end = wanted->end};
    return ReplaceNode(node, is_whole ? part : EmitSlice(part, {range}, rewriter), rewriter);
  }
  return false;
}

}  // namespace foldc
