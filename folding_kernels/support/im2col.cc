#include "folding_kernels/support/im2col.h"

#include <algorithm>
#include <optional>

namespace foldc {
namespace {

// Where the input's row starts that `tap` reads for output row `row`; nothing if in the padding.
// Rows and taps count over all spatial axes but the last.
std::optional<int64_t> SourceRow(const FixedWindow& window, int64_t row, int64_t tap) {
  int64_t offset = 0;
  int64_t stride = window.input.back();
  for (int axis = window.rank() - 2; axis >= 0; --axis) {
    const int64_t position = (row % window.output[axis] * window.strides[axis]) +
                             (tap % window.kernel[axis] * window.dilations[axis]) -
                             window.pads_begin[axis];
    if (position < 0 || position >= window.input[axis]) return std::nullopt;
    offset += position * stride;
    stride *= window.input[axis];
    row /= window.output[axis];
    tap /= window.kernel[axis];
  }
  return offset;
}

// Rows that follow each other on both sides become one run: a 1x1 kernel copies whole planes.
void Append(Patch& patch, const TapRun& run) {
  TapRun* last = patch.runs.empty() ? nullptr : &patch.runs.back();
  if (last != nullptr && last->tap == run.tap && last->column + last->length == run.column &&
      last->source + (last->length * patch.step) == run.source) {
    last->length += run.length;
  } else {
    patch.runs.push_back(run);
  }
}

}  // namespace

Patch::Patch(const FixedWindow& window, int64_t first_position, int64_t num_columns)
    : first(first_position),
      columns(num_columns),
      taps(Count(window.kernel)),
      plane(Count(window.input)),
      step(window.strides.back()) {
  const int64_t width = window.output.back();
  int64_t covered = 0;
  for (int64_t tap = 0; tap < taps; ++tap) {
    // Position x of a row reads x * step + shift, which is inside for x in [lowest, end).
    const int64_t shift =
        (tap % window.kernel.back() * window.dilations.back()) - window.pads_begin.back();
    const int64_t lowest = CeilDiv(std::max<int64_t>(-shift, 0), step);
    const int64_t end =
        std::min(width, CeilDiv(std::max<int64_t>(window.input.back() - shift, 0), step));
    for (int64_t row = first / width; row * width < first + columns; ++row) {
      const int64_t row_column = (row * width) - first;
      const int64_t x = std::max(lowest, -row_column);
      const int64_t length = std::min(end, columns - row_column) - x;
      const std::optional<int64_t> source = SourceRow(window, row, tap / window.kernel.back());
      if (length <= 0 || !source) continue;
      Append(*this, {.tap = tap,
                     .column = row_column + x,
                     .source = *source + (x * step) + shift,
                     .length = length});
      covered += length;
    }
  }
  padded = covered != taps * columns;
}

template <typename T>
void Im2Col(const Patch& patch, const T* image, int64_t channels, T* matrix) {
  const int64_t block = patch.taps * patch.columns;
  for (int64_t channel = 0; channel < channels; ++channel, image += patch.plane, matrix += block) {
    if (patch.padded) std::fill_n(matrix, block, T{0});
    for (const TapRun& run : patch.runs) {
      T* to = matrix + (run.tap * patch.columns) + run.column;
      const T* from = image + run.source;
      if (patch.step == 1) {
        std::copy_n(from, run.length, to);
      } else {
        for (int64_t i = 0; i < run.length; ++i) to[i] = from[i * patch.step];
      }
    }
  }
}

template <typename T>
void Col2Im(const Patch& patch, const T* matrix, int64_t channels, T* image) {
  const int64_t block = patch.taps * patch.columns;
  for (int64_t channel = 0; channel < channels; ++channel, image += patch.plane, matrix += block) {
    for (const TapRun& run : patch.runs) {
      const T* from = matrix + (run.tap * patch.columns) + run.column;
      for (int64_t i = 0; i < run.length; ++i) image[run.source + (i * patch.step)] += from[i];
    }
  }
}

template void Im2Col(const Patch&, const float*, int64_t, float*);
template void Im2Col(const Patch&, const double*, int64_t, double*);
template void Col2Im(const Patch&, const float*, int64_t, float*);
template void Col2Im(const Patch&, const double*, int64_t, double*);

void ForEachPatch(const Call& call, const FixedWindow& window, int64_t columns, int64_t items,
                  int64_t cost, absl::FunctionRef<void(const Patch&, int64_t)> visit) {
  const int64_t positions = Count(window.output);
  call.ParallelFor(CeilDiv(positions, columns) * items, std::min(columns, positions) * cost,
                   [&](int64_t begin, int64_t end) {
                     while (begin < end) {
                       const int64_t first = begin / items * columns;
                       const Patch patch(window, first, std::min(columns, positions - first));
                       const int64_t stop = std::min(end, ((begin / items) + 1) * items);
                       for (; begin < stop; ++begin) visit(patch, begin % items);
                     }
                   });
}

}  // namespace foldc
