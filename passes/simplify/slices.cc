#include "passes/simplify/slices.h"

#include <algorithm>
#include <vector>

#include "compiler/ops/movement.h"
#include "passes/simplify/build.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

bool CountsFromStart(const SliceRange& range) {
  return range.start >= 0 && range.start <= INT32_MAX && range.end >= 0 && range.step == 1;
}

// One range for `first` and then `second`, on an axis of `size`.
std::optional<SliceRange> Compose(const SliceRange& first, const SliceRange& second,
                                  const Dim& size) {
  if (size.is_number()) {
    const SliceAxis outer = ClampSlice(first, size.number());
    const SliceAxis inner = ClampSlice(second, outer.size);
    if (inner.size == 0) return SliceRange{.axis = first.axis};
    const int64_t start = outer.start + (inner.start * outer.step);
    const int64_t step = inner.size == 1 ? 1 : outer.step * inner.step;
    const int64_t end = start + ((inner.size - 1) * step) + (step > 0 ? 1 : -1);
    return SliceRange{
        .axis = first.axis, .start = start, .end = end < 0 ? INT64_MIN : end, .step = step};
  }
  if (!CountsFromStart(first) || !CountsFromStart(second)) return std::nullopt;
  const int64_t end = second.end >= INT32_MAX ? INT64_MAX : first.start + second.end;
  return SliceRange{
      .axis = first.axis, .start = first.start + second.start, .end = std::min(first.end, end)};
}

struct Piece {
  Node* slice;
  Stretch stretch;
};

// The Slices of the same value as `node` along `axis`, by position.
std::vector<Piece> SiblingSlices(const Node& node, int axis, const Rewriter& rewriter) {
  std::vector<Piece> pieces;
  for (const Use& use : node.input(0)->uses()) {
    if (use.index != 0 || &use.node->graph() != &node.graph()) continue;
    const std::optional<Stretch> stretch = StretchOf(*use.node);
    if (stretch && stretch->axis == axis && use.node->output()->is_used() &&
        !rewriter.IsSkipped(*use.node)) {
      pieces.push_back({.slice = use.node, .stretch = *stretch});
    }
  }
  std::ranges::sort(pieces, {}, [](const Piece& piece) { return piece.stretch.begin; });
  return pieces;
}

}  // namespace

std::optional<Stretch> StretchOf(const Node& node) {
  if (!node.Is("Slice")) return std::nullopt;
  const auto ranges = ReadSliceRanges(node);
  if (!ranges.ok()) return std::nullopt;
  std::optional<Stretch> found;
  for (const SliceRange& range : *ranges) {
    if (range.start == 0 && range.end >= INT32_MAX && range.step == 1) continue;
    const Dim size = node.input(0)->type().dim(range.axis);
    if (!size.is_number()) return std::nullopt;
    const SliceAxis taken = ClampSlice(range, size.number());
    if (taken.step == 1 && taken.size == size.number()) continue;
    if (found || taken.step != 1 || taken.size == 0) return std::nullopt;
    found = {.axis = range.axis, .begin = taken.start, .end = taken.start + taken.size};
  }
  return found;
}

bool MergeSlices(Node& node, Rewriter& rewriter) {
  const Node* inner = Feeder(node, 0, "Slice", rewriter);
  if (inner == nullptr) return false;
  auto merged = ReadSliceRanges(*inner);
  const auto outer = ReadSliceRanges(node);
  if (!merged.ok() || !outer.ok()) return false;
  for (const SliceRange& range : *outer) {
    const auto earlier = std::ranges::find(*merged, range.axis, &SliceRange::axis);
    if (earlier == merged->end()) {
      merged->push_back(range);
    } else if (auto both = Compose(*earlier, range, inner->input(0)->type().dim(range.axis))) {
      *earlier = *both;
    } else {
      return rewriter.Missed(node, "it and the Slice before it cut an axis of unknown size",
                             "pin the input shapes with --input-shape");
    }
  }
  return ReplaceNode(node, EmitSlice(inner->input(0), *merged, rewriter), rewriter);
}

bool MergeSlicesIntoSplit(Node& node, Rewriter& rewriter) {
  constexpr size_t kMostReaders = 64;  // Each of them looks at all the others.
  Value* data = node.input(0);
  if (data->has_one_use() || data->uses().size() > kMostReaders) return false;
  const std::optional<Stretch> own = StretchOf(node);
  if (!own) return false;
  const std::vector<Piece> pieces = SiblingSlices(node, own->axis, rewriter);
  Ints sizes;
  int64_t covered = 0;
  Node* first = &node;
  for (const auto& [slice, stretch] : pieces) {
    if (stretch.begin != covered) return false;
    covered = stretch.end;
    sizes.push_back(stretch.end - stretch.begin);
    if (slice->IsBefore(*first)) first = slice;
  }
  if (!data->type().dim(own->axis).Is(covered)) return false;
  Node& split = EmitSplit(data, own->axis, sizes, rewriter);
  node.graph().MoveNode(split, first);
  for (int i = 0; i < std::ssize(pieces); ++i) {
    rewriter.Replace(pieces[i].slice->output(), split.output(i));
  }
  return true;
}

}  // namespace foldc
