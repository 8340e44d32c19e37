#include "folding_kernels/support/transpose.h"

#include <algorithm>
#include <cstring>

#include "compiler/base/deferred.h"

namespace foldc {
namespace {

// A matrix's corner, and the bytes from one of its rows to the next.
template <typename Byte>
struct Rows {
  Rows At(int64_t row, int64_t byte) const { return {start + (row * stride) + byte, stride}; }
  Byte* start;
  int64_t stride;
};
using Source = Rows<const std::byte>;
using Target = Rows<std::byte>;
using Tile = std::pair<int64_t, int64_t>;

// `rows` and `columns` are the target's.
template <int kWidth>
void TransposeElements(Source from, Target to, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(to.At(row, column * kWidth).start, from.At(column, row * kWidth).start, kWidth);
    }
  }
}

void TransposeFourByFour(Source from, Target to) {
  using Quad = uint32_t __attribute__((vector_size(16)));
  const auto load = [&](int row) {
    Quad quad;
    std::memcpy(&quad, from.At(row, 0).start, sizeof(quad));
    return quad;
  };
  const auto store = [&](int row, Quad quad) {
    std::memcpy(to.At(row, 0).start, &quad, sizeof(quad));
  };
  const Quad upper_left = __builtin_shufflevector(load(0), load(1), 0, 4, 1, 5);
  const Quad upper_right = __builtin_shufflevector(load(0), load(1), 2, 6, 3, 7);
  const Quad lower_left = __builtin_shufflevector(load(2), load(3), 0, 4, 1, 5);
  const Quad lower_right = __builtin_shufflevector(load(2), load(3), 2, 6, 3, 7);
  store(0, __builtin_shufflevector(upper_left, lower_left, 0, 1, 4, 5));
  store(1, __builtin_shufflevector(upper_left, lower_left, 2, 3, 6, 7));
  store(2, __builtin_shufflevector(upper_right, lower_right, 0, 1, 4, 5));
  store(3, __builtin_shufflevector(upper_right, lower_right, 2, 3, 6, 7));
}

template <int kWidth>
void TransposeTile(Source from, Target to, int64_t rows, int64_t columns) {
  int64_t row = 0;
  for (; kWidth == 4 && columns % 4 == 0 && row + 4 <= rows; row += 4) {
    for (int64_t column = 0; column < columns; column += 4) {
      TransposeFourByFour(from.At(column, row * kWidth), to.At(row, column * kWidth));
    }
  }
  TransposeElements<kWidth>(from.At(0, row * kWidth), to.At(row, 0), rows - row, columns);
}

template <int kWidth>
void TransposeBlock(Source from, Target to, int64_t rows, int64_t columns) {
  constexpr int64_t kLine = 64;
  // Rows that lie whole pages apart compete for one set of the cache, so a tile has few of those.
  const auto [tile_rows, tile_columns] = to.stride % 2048 == 0 ? Tile{16, 64} : Tile{64, 16};
  for (int64_t column = 0; column < columns; column += tile_columns) {
    for (int64_t row = 0; row < rows; row += tile_rows) {
      const int64_t next = column + tile_columns;
      for (int64_t ahead = next; ahead < std::min(next + tile_columns, columns); ++ahead) {
        for (int64_t byte = 0; byte < std::min(tile_rows, rows - row) * kWidth; byte += kLine)
          __builtin_prefetch(from.At(ahead, (row * kWidth) + byte).start, 0, 2);
      }
      TransposeTile<kWidth>(from.At(column, row * kWidth), to.At(row, column * kWidth),
                            std::min(tile_rows, rows - row),
                            std::min(tile_columns, columns - column));
    }
  }
}

// A range of the result is the end of a row, whole rows, and the start of a row.
template <int kWidth>
Recipe RecipeFor(const Tensor& matrix) {
  const Source from = {matrix.bytes().data(), matrix.dim(1) * kWidth};
  return [from, length = matrix.dim(0)](size_t offset, std::span<std::byte> out) {
    for (auto first = static_cast<int64_t>(offset / kWidth); !out.empty();) {
      const int64_t column = first % length;
      const int64_t left = std::ssize(out) / kWidth;
      const int64_t columns = std::min(left, length - column);
      const int64_t rows = columns == length ? left / length : 1;
      TransposeBlock<kWidth>(from.At(column, first / length * kWidth),
                             {out.data(), length * kWidth}, rows, columns);
      first += rows * columns;
      out = out.subspan(rows * columns * kWidth);
    }
  };
}

}  // namespace

std::optional<Tensor> DeferredTranspose(const Tensor& matrix) {
  if (matrix.rank() != 2 || std::min(matrix.dim(0), matrix.dim(1)) == 1 ||
      !ShouldDeferFrom(matrix.bytes())) {
    return std::nullopt;
  }
  const int width = BytesOf(matrix.dtype());
  Recipe recipe;
  if (width == 1) recipe = RecipeFor<1>(matrix);
  if (width == 2) recipe = RecipeFor<2>(matrix);
  if (width == 4) recipe = RecipeFor<4>(matrix);
  if (width == 8) recipe = RecipeFor<8>(matrix);
  std::optional<Bytes> bytes = recipe ? Defer(matrix.bytes(), width, recipe) : std::nullopt;
  if (!bytes) return std::nullopt;
  return Tensor(matrix.dtype(), {matrix.dim(1), matrix.dim(0)}, *std::move(bytes));
}

}  // namespace foldc
