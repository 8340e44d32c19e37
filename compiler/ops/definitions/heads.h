// Pieces of attention. Heads are [batch, heads, tokens, size].
#ifndef FOLDC_COMPILER_OPS_DEFINITIONS_HEADS_H_
#define FOLDC_COMPILER_OPS_DEFINITIONS_HEADS_H_

#include "compiler/ops/definitions/body.h"

namespace foldc {

struct Heads {
  // From [batch, tokens, count * size].
  static Heads Of(Term x, const Dim& batch, const Dim& tokens, int64_t count, int64_t size);
  // The other way.
  Term Merged() const;

  Term term;
  Dim batch;
  int64_t count = 0;
  Dim tokens;
  int64_t size = 0;
};

// `width` shared among `heads`. It must be known ahead of time.
absl::StatusOr<int64_t> HeadSize(const Dim& width, int64_t heads);

// Turns pairs among the first `width` elements of each head by the angles of their positions.
struct Rotation {
  Term cosines;    // [positions, at least width / 2]
  Term sines;      // The same.
  Term positions;  // [batch or 1, tokens]
  int64_t width = 0;
  bool is_interleaved = false;  // Pairs are neighbours, not `width` / 2 apart.
};
absl::StatusOr<Heads> Rotated(Heads heads, const Rotation& rotation);

// The attribute `scale`, which if absent or 0 follows from the size of a head.
double ScoreScale(const Body& body, int64_t head_size);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_DEFINITIONS_HEADS_H_
