// Attention in halves on tensor cores. Each warp takes 16 of a work-group's BLOCK rows through the
// keys, BLOCK at a step, with a running softmax. Scores stay in registers: the layout of one
// product's result is that of the next one's left operand.
#define THREADS (2 * BLOCK)
#define STEPS CEIL_DIV(KEYS, BLOCK)
#define BYTES 0
#define KEY_TILE(step) ((1 + (step) % 2) * BLOCK * DEPTH_CHUNKS)
#define VALUE_TILE(step) (3 * BLOCK * DEPTH_CHUNKS + (step) % 2 * BLOCK * COLUMN_CHUNKS)
#define BRING(operand, tile, chunks, first, count)                                          \
  UNROLL for (uint v = id, i = 0; i < chunks / 2; ++i, v += THREADS) {                      \
    float held[8];                                                                          \
    const uint slot = tile + SLOT(v / chunks, v % chunks, chunks);                          \
    FETCH_CHUNK(operand, slot, held, batch, first + v / chunks, count, 0, v % chunks)       \
    STASH_CHUNK(operand, slot, held);                                                       \
  }
#define BRING_KEYS(step)                                              \
  BRING(KEY, KEY_TILE(step), DEPTH_CHUNKS, (step) * BLOCK, KEYS)      \
  BRING(VALUE, VALUE_TILE(step), COLUMN_CHUNKS, (step) * BLOCK, KEYS) \
  END_COPIES();
#define EACH(count) UNROLL for (int j = 0; j < count; ++j)
// The four lanes that share a row.
#define ACROSS_ROW(x, combined) \
  {                             \
    float other;                \
    SWAP_LANES(other, x, 1);    \
    x = combined;               \
    SWAP_LANES(other, x, 2);    \
    x = combined;               \
  }

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  DECLARE_TILES;
  const int batch = group / CEIL_DIV(ROWS, BLOCK);
  const uint first_row = group % CEIL_DIV(ROWS, BLOCK) * BLOCK;
  const uint id = (uint)get_local_id(0) % THREADS;
  const uint lane = id % 32;
  const uint warp_row = id / 32 * 16;
  const int upper_row = first_row + warp_row + lane / 4;  // Its other row is eight further down.

  BRING(QUERY, 0, DEPTH_CHUNKS, first_row, ROWS)
  BRING_KEYS(0)
  float sums[COLUMN_CHUNKS][4];
  EACH(COLUMN_CHUNKS * 4) sums[j / 4][j % 4] = 0;
  float greatest[2] = {-FLT_MAX, -FLT_MAX};
  float total[2] = {0, 0};

  ROLLED for (uint step = 0; step < STEPS; ++step) {
    AWAIT_COPIES(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (step + 1 < STEPS) { BRING_KEYS(step + 1) }

    float scores[BLOCK / 8][4];
    EACH(BLOCK / 2) scores[j / 4][j % 4] = 0;
    WARP_UNROLL for (uint chunk = 0; chunk < DEPTH_CHUNKS; chunk += 2) {
      uint query[4];
      LOAD_MATRICES(query, SLOT(warp_row + lane % 16, chunk + lane / 16, DEPTH_CHUNKS));
      WARP_UNROLL for (uint j = 0; j < BLOCK / 8; j += 2) {
        uint keys[4];
        LOAD_MATRICES(keys, KEY_TILE(step) + j * 8 * DEPTH_CHUNKS +
                                SLOT(lane % 8 + lane / 16 * 8, chunk + lane / 8 % 2, DEPTH_CHUNKS));
        MMA(scores[j], query, keys[0], keys[1])
        MMA(scores[j + 1], query, keys[2], keys[3])
      }
    }

    WARP_UNROLL for (int h = 0; h < 2; ++h) {
      float peak = greatest[h];
      EACH(BLOCK / 8) {
        float* pair = scores[j] + 2 * h;
        NAME(score)(ARGS, batch, min(upper_row + 8 * h, ROWS - 1), step * BLOCK / 2 + j * 4 + lane % 4, pair);
        peak = fmax(peak, fmax(pair[0], pair[1]));
      }
      ACROSS_ROW(peak, fmax(peak, other))
      const float fade = native_exp(greatest[h] - peak);
      greatest[h] = peak;
      total[h] *= fade;
      EACH(COLUMN_CHUNKS * 2) sums[j / 2][2 * h + j % 2] *= fade;
      EACH(BLOCK / 4) {
        float* score = scores[j / 2] + 2 * h + j % 2;
        *score = native_exp(*score - peak);
        total[h] += *score;
      }
    }

    WARP_UNROLL for (uint i = 0; i < BLOCK / 8; i += 2) {
      uint weights[4];
      EACH(4) weights[j] = halves(scores[i + j / 2][j % 2 * 2], scores[i + j / 2][j % 2 * 2 + 1]);
      WARP_UNROLL for (uint chunk = 0; chunk < COLUMN_CHUNKS; chunk += 2) {
        uint values[4];
        LOAD_TRANSPOSED(values, VALUE_TILE(step) + i * 8 * COLUMN_CHUNKS +
                                    SLOT(lane % 16, chunk + lane / 16, COLUMN_CHUNKS));
        MMA(sums[chunk], weights, values[0], values[1])
        MMA(sums[chunk + 1], weights, values[2], values[3])
      }
    }
  }

  WARP_UNROLL for (int h = 0; h < 2; ++h) {
    ACROSS_ROW(total[h], total[h] + other)
    const float share = 1 / total[h];
    EACH(COLUMN_CHUNKS) {
      const float results[2] = {sums[j][2 * h] * share, sums[j][2 * h + 1] * share};
      const int vector = j * 4 + lane % 4;
      if (upper_row + 8 * h < ROWS && vector < CEIL_DIV(COLUMNS, 2)) {
        NAME(store)(ARGS, batch, upper_row + 8 * h, vector, results, total[h]);
      }
    }
  }
}
