#include "compiler/ops/definitions/heads.h"

#include <cmath>

namespace foldc {

Heads Heads::Of(Term x, const Dim& batch, const Dim& tokens, int64_t count, int64_t size) {
  return {.term = x.Reshape({batch, tokens, count, size}).Transpose({0, 2, 1, 3}),
          .batch = batch,
          .count = count,
          .tokens = tokens,
          .size = size};
}

Term Heads::Merged() const {
  return term.Transpose({0, 2, 1, 3}).Reshape({batch, tokens, count * size});
}

absl::StatusOr<int64_t> HeadSize(const Dim& width, int64_t heads) {
  if (!width.is_number()) return Declined("the size of its heads is not known ahead of time");
  if (width.number() < heads || width.number() % heads != 0) {
    return Invalid("a width of ", width.number(), " does not divide into ", heads, " heads");
  }
  return width.number() / heads;
}

absl::StatusOr<Heads> Rotated(Heads heads, const Rotation& rotation) {
  const int64_t width = rotation.width;
  if (width < 2 || width > heads.size || width % 2 != 0) {
    return Invalid("it rotates ", width, " elements of heads of ", heads.size);
  }
  const int64_t pair_axis = rotation.is_interleaved ? 4 : 3;
  Dims paired = {heads.batch, heads.count, heads.tokens, width / 2};
  paired.insert(paired.begin() + pair_axis, 2);
  const auto at_positions = [&](Term table) {
    return table.Apply("Gather", {rotation.positions})
        .Slice(2, 0, width / 2)
        .Unsqueeze(1)
        .Unsqueeze(pair_axis);
  };
  const Term x = heads.term.Slice(3, 0, width).Reshape(paired);
  const Term partners = x.Apply("Gather", {x.List({1, 0})}, {{"axis", pair_axis}});
  const Term signs = x.List({-1, 1}).Like(x).Reshape(ShapeAlong(5, pair_axis, 2));
  const Term turned =
      ((x * at_positions(rotation.cosines)) + (partners * signs * at_positions(rotation.sines)))
          .Reshape({heads.batch, heads.count, heads.tokens, width});
  heads.term = width == heads.size
                   ? turned
                   : Concat({turned, heads.term.Slice(3, width, heads.size - width)}, 3);
  return heads;
}

double ScoreScale(const Body& body, int64_t head_size) {
  const float scale = body.attributes().Float("scale", 0);
  return scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(head_size));
}

}  // namespace foldc
