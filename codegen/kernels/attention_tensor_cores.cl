// Attention in halves on tensor cores. Each warp takes 16 of a work-group's BLOCK rows through the
// keys, BLOCK at a step, with a running softmax. Scores stay in registers: the layout of one
// product's result is that of the next one's left operand. SLICES sets of four warps take turns
// with the blocks of keys. With IN_GROUPS, on Hopper, such a set multiplies together.
#define WGMMA (HAS_PTX && IN_GROUPS)
#define SET (2 * BLOCK)
#define THREADS (SET * SLICES)
#define BYTES 0
// A tile lies in panels of up to eight chunks to a row.
#define PANEL(chunks) LESSER(chunks, 8)
#define TILE_SLOT(row, chunk, chunks) \
  ((chunk) / PANEL(chunks) * BLOCK * PANEL(chunks) + SLOT(row, (chunk) % PANEL(chunks), PANEL(chunks)))
#define KEY_TILE(step) (BLOCK * (DEPTH_CHUNKS + ((step) % 2 * SLICES + slice) * (DEPTH_CHUNKS + COLUMN_CHUNKS)))
#define VALUE_TILE(step) (KEY_TILE(step) + BLOCK * DEPTH_CHUNKS)
#define FIRST_KEY(step) (((step) * SLICES + slice) * BLOCK)
#define BRING(operand, tile, chunks, first, count, items)                                      \
  UNROLL for (uint v = id % items, i = 0; i < CEIL_DIV(BLOCK * chunks, items); ++i, v += items) { \
    float held[8];                                                                             \
    const uint slot = tile + TILE_SLOT(v / chunks, v % chunks, chunks);                        \
    FETCH_CHUNK(operand, slot, held, batch, first + v / chunks, count, 0, v % chunks)          \
    STASH_CHUNK(operand, slot, held);                                                          \
  }
#define BRING_KEYS(step)                                                    \
  BRING(KEY, KEY_TILE(step), DEPTH_CHUNKS, FIRST_KEY(step), KEYS, SET)      \
  BRING(VALUE, VALUE_TILE(step), COLUMN_CHUNKS, FIRST_KEY(step), KEYS, SET) \
  END_COPIES();
#define EACH(count) UNROLL for (int j = 0; j < count; ++j)
#define EACH_HALF WARP_UNROLL for (int h = 0; h < 2; ++h)
#define COMBINE_LANES(x, mask, combined) \
  {                                      \
    float other;                         \
    SWAP_LANES(other, x, mask);          \
    x = combined;                        \
  }
// The four lanes that share a row.
#define ACROSS_ROW(x, combined) COMBINE_LANES(x, 1, combined) COMBINE_LANES(x, 2, combined)
#define WEIGHT(score, peak) power_of_two(((score) - (peak)) * (SCORE_FACTOR * M_LOG2E_F))

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  DECLARE_TILES;
#if HAS_LIMITS  // Later rows see more keys, so they start first.
  const int batch = group % BATCHES;
  const uint first_row = (CEIL_DIV(ROWS, BLOCK) - 1 - group / BATCHES) * BLOCK;
#else
  const int batch = group / CEIL_DIV(ROWS, BLOCK);
  const uint first_row = group % CEIL_DIV(ROWS, BLOCK) * BLOCK;
#endif
  const uint id = (uint)get_local_id(0) % THREADS;
  const uint lane = id % 32;
  const uint slice = id / SET;
  const uint warp_row = id % SET / 32 * 16;
  const int upper_row = first_row + warp_row + lane / 4;  // Its other row is eight further down.

  BRING(QUERY, 0, DEPTH_CHUNKS, first_row, ROWS, THREADS)
  BRING_KEYS(0)
  int limits[2];
  EACH(2) NAME(limit)(ARGS, batch, min(upper_row + 8 * j, ROWS - 1), limits + j);
#if HAS_LIMITS
  float longest = 1;  // In blocks, of all the work-group's rows.
  EACH(BLOCK / 32) {
    int limit;
    NAME(limit)(ARGS, batch, min((int)(first_row + 32 * j + lane), ROWS - 1), &limit);
    longest = fmax(longest, (float)CEIL_DIV(limit, BLOCK));
  }
  ACROSS_ROW(longest, fmax(longest, other))
  COMBINE_LANES(longest, 4, fmax(longest, other))
  COMBINE_LANES(longest, 8, fmax(longest, other))
  COMBINE_LANES(longest, 16, fmax(longest, other))
  const uint blocks = longest;
#else
  const uint blocks = CEIL_DIV(KEYS, BLOCK);
#endif
  float sums[COLUMN_CHUNKS][4];
  EACH(COLUMN_CHUNKS * 4) sums[j / 4][j % 4] = 0;
  float greatest[2] = {-FLT_MAX, -FLT_MAX};
  float total[2] = {0, 0};

  ROLLED for (uint step = 0; step * SLICES < blocks; ++step) {
    float scores[BLOCK / 8][4];
    EACH(BLOCK / 2) scores[j / 4][j % 4] = 0;
    AWAIT_COPIES(0);
#if WGMMA
    PUBLISH_TILES();
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(BLOCK / 2) SETTLE("+f", scores[j / 4][j % 4]);
    BEGIN_GROUP_MMAS();
    EACH(DEPTH_CHUNKS / 2) {
      const uint slot = TILE_SLOT(0, 2 * j, DEPTH_CHUNKS);
      GROUP_MMA_64(scores, slot, KEY_TILE(step) + slot);
    }
    END_GROUP_MMAS();
    if ((step + 1) * SLICES < blocks) { BRING_KEYS(step + 1) }
    AWAIT_GROUP_MMAS(0);
    EACH(BLOCK / 2) SETTLE("+f", scores[j / 4][j % 4]);
#else
    barrier(CLK_LOCAL_MEM_FENCE);
    if ((step + 1) * SLICES < blocks) { BRING_KEYS(step + 1) }
    WARP_UNROLL for (uint chunk = 0; chunk < DEPTH_CHUNKS; chunk += 2) {
      uint query[4];
      LOAD_MATRICES(query, TILE_SLOT(warp_row + lane % 16, chunk + lane / 16, DEPTH_CHUNKS));
      WARP_UNROLL for (uint j = 0; j < BLOCK / 8; j += 2) {
        uint keys[4];
        LOAD_MATRICES(keys, KEY_TILE(step) + j * 8 * PANEL(DEPTH_CHUNKS) +
                                TILE_SLOT(lane % 8 + lane / 16 * 8, chunk + lane / 8 % 2, DEPTH_CHUNKS));
        MMA(scores[j], query, keys[0], keys[1])
        MMA(scores[j + 1], query, keys[2], keys[3])
      }
    }
#endif

    const int first_pair = FIRST_KEY(step) / 2 + lane % 4;
    EACH_HALF EACH(BLOCK / 8) {
      NAME(score)(ARGS, batch, min(upper_row + 8 * h, ROWS - 1), first_pair + j * 4, scores[j] + 2 * h);
    }
    if (MAY_PASS_LIMITS && (int)FIRST_KEY(step) + BLOCK > min(limits[0], limits[1])) EACH_HALF {
      const int left = limits[h] - 2 * first_pair;
      EACH(BLOCK / 4) if (j / 2 * 8 + j % 2 >= left) scores[j / 2][2 * h + j % 2] = -INFINITY;
    }
    EACH_HALF {
      float peak = greatest[h];
      EACH(BLOCK / 8) peak = fmax(peak, fmax(scores[j][2 * h], scores[j][2 * h + 1]));
      ACROSS_ROW(peak, fmax(peak, other))
      const float fade = WEIGHT(greatest[h], peak);
      greatest[h] = peak;
      total[h] *= fade;
      EACH(COLUMN_CHUNKS * 2) sums[j / 2][2 * h + j % 2] *= fade;
      EACH(BLOCK / 4) {
        float* score = scores[j / 2] + 2 * h + j % 2;
        *score = WEIGHT(*score, peak);
        total[h] += *score;
      }
    }

    uint weights[BLOCK / 16][4];
    EACH(BLOCK / 4) weights[j / 4][j % 4] = halves(scores[j / 2][j % 2 * 2], scores[j / 2][j % 2 * 2 + 1]);
#if WGMMA
    EACH(BLOCK / 4) SETTLE("+r", weights[j / 4][j % 4]);
    EACH(COLUMN_CHUNKS * 4) SETTLE("+f", sums[j / 4][j % 4]);
    BEGIN_GROUP_MMAS();
    UNROLL for (int chunk = 0; chunk < COLUMN_CHUNKS; chunk += 8) EACH(BLOCK / 16) {
      GROUP_MMA_64_BY_ROWS((sums + chunk), weights[j], VALUE_TILE(step) + TILE_SLOT(16 * j, chunk, COLUMN_CHUNKS));
    }
    END_GROUP_MMAS();
    AWAIT_GROUP_MMAS(0);
    EACH(COLUMN_CHUNKS * 4) SETTLE("+f", sums[j / 4][j % 4]);
#else
    WARP_UNROLL for (uint i = 0; i < BLOCK / 16; ++i) {
      WARP_UNROLL for (uint chunk = 0; chunk < COLUMN_CHUNKS; chunk += 2) {
        uint values[4];
        LOAD_TRANSPOSED(values, VALUE_TILE(step) + i * 16 * PANEL(COLUMN_CHUNKS) +
                                    TILE_SLOT(lane % 16, chunk + lane / 16, COLUMN_CHUNKS));
        MMA(sums[chunk], weights[i], values[0], values[1])
        MMA(sums[chunk + 1], weights[i], values[2], values[3])
      }
    }
#endif
  }

  EACH_HALF { ACROSS_ROW(total[h], total[h] + other) }
#if SLICES > 1
  // Each slice finishes its share of the columns.
#define PART(slice, j) ((local float4*)tiles)[((slice) * (COLUMN_CHUNKS + 1) + (j)) * SET + id % SET]
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(COLUMN_CHUNKS) PART(slice, j) = (float4)(LIST_4(sums[j]));
  PART(slice, COLUMN_CHUNKS) = (float4)(greatest[0], greatest[1], total[0], total[1]);
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(SLICES) {
    greatest[0] = fmax(greatest[0], PART(j, COLUMN_CHUNKS).x);
    greatest[1] = fmax(greatest[1], PART(j, COLUMN_CHUNKS).y);
  }
  total[0] = total[1] = 0;
  EACH(COLUMN_CHUNKS / SLICES * 4) sums[j / 4][j % 4] = 0;
  UNROLL for (int other = 0; other < SLICES; ++other) {
    const float4 state = PART(other, COLUMN_CHUNKS);
    const float fades[2] = {WEIGHT(state.x, greatest[0]), WEIGHT(state.y, greatest[1])};
    total[0] += state.z * fades[0];
    total[1] += state.w * fades[1];
    EACH(COLUMN_CHUNKS / SLICES) {
      const float4 part = PART(other, slice * (COLUMN_CHUNKS / SLICES) + j);
      sums[j][0] += part.x * fades[0];
      sums[j][1] += part.y * fades[0];
      sums[j][2] += part.z * fades[1];
      sums[j][3] += part.w * fades[1];
    }
  }
#endif
  EACH_HALF {
    const float share = 1 / total[h];
    EACH(COLUMN_CHUNKS / SLICES) {
      const float results[2] = {sums[j][2 * h] * share, sums[j][2 * h + 1] * share};
      const int vector = (slice * (COLUMN_CHUNKS / SLICES) + j) * 4 + lane % 4;
      if (upper_row + 8 * h < ROWS && vector < CEIL_DIV(COLUMNS, 2)) {
        NAME(store)(ARGS, batch, upper_row + 8 * h, vector, results, total[h]);
      }
    }
  }
}
