// A product that is bound by reading B. A TEAM of work-items divides the depth of TILE_M rows by
// PANELS vectors of LANES columns, CHUNK at a step. RUN neighbouring work-items belong to
// neighbouring teams. With BITS, B is codes in words, and a chunk shares one scale.
//
// A may be normalised on the way, by up to two sums over its row: EARLY_SUMS in passes of their own,
// or a LATE_SUM, which is taken alongside and scales the result.
#define VECTOR PASTE(ELEMENT, LANES)
#define VECTOR_OF(type, x) (PASTE(type, LANES))(PASTE(LIST_, LANES)(x))
#define B_VECTOR(type, j, at) VECTOR_OF(type, &b[j][(at) * LANES])
#define VECTORS CEIL_DIV(N, LANES)
#define TILES_M CEIL_DIV(M, TILE_M)
#define TILES_N CEIL_DIV(VECTORS, PANELS)
#define EACH_ROW UNROLL for (int i = 0; i < TILE_M; ++i)
#define EACH_PANEL UNROLL for (int j = 0; j < PANELS; ++j)
#define EACH_SUM EACH_ROW EACH_PANEL
#define EACH_DEPTH UNROLL for (int depth = 0; depth < CHUNK; ++depth)
#define ROW(i) min(first_row + i, M - 1)
#define COLUMNS(j) min(first_vector + j, VECTORS - 1)
#if IS_NVIDIA
#define UNROLL_TURNS _Pragma("unroll 4")
#else
#define UNROLL_TURNS
#endif
// All members take as many turns, without a branch, so that their loads can be in flight together.
#define EACH_TURN UNROLL_TURNS for (int turn = 0; turn < CEIL_DIV(STEPS, TEAM); ++turn)
#define IS_LIVE (STEPS % TEAM == 0 || turn * TEAM + member < STEPS)
#define STEP (IS_LIVE ? turn * TEAM + member : STEPS - 1)

// Under the exponent of 2^(23 - shift), a code that lies `shift` bits up counts in ones.
#define SHIFT (depth * BITS % 16)
#define BIAS(shift) ((float)(1 << (23 - shift)) + MIDDLE)
#define WORD(j) (B_VECTOR(uint, j, depth * BITS / 32) ^ SIGN_BITS) >> depth * BITS % 32 / 16 * 16
#define CODES(j) \
  (PASTE(as_float, LANES)((WORD(j)) & (((1u << BITS) - 1) << SHIFT) | (150u - SHIFT) << 23) - BIAS(SHIFT))

// Each of the first `takers` members adds every `takers`-th part of the first `givers` to its own.
#define GATHER_STEP(takers, givers, give, take)   \
  if (member >= takers && member < givers) give   \
  barrier(CLK_LOCAL_MEM_FENCE);                   \
  if (member < takers) UNROLL for (int other = id + takers * RUN, k = takers; k < givers; k += takers, other += takers * RUN) take
#if TEAM > 16
#define GATHER(give, take) GATHER_STEP(8, TEAM, give, take) GATHER_STEP(1, 8, give, take)
#elif TEAM > 1
#define GATHER(give, take) GATHER_STEP(1, TEAM, give, take)
#else
#define GATHER(give, take)
#endif
#define NORMS(i) START(norms[i])
#define GIVE_NORM(n) EACH_ROW norm_parts[i][id] = NORMS(i)[n];
#define TAKE_NORM(n) EACH_ROW NORMS(i)[n] += norm_parts[i][other];
#define ADD_TERMS(n)                                                \
  EACH_ROW {                                                        \
    float term;                                                     \
    NAME(term##n)(ARGS, batch, ROW(i), STEP, NORMS(i), &term);      \
    NORMS(i)[n] += IS_LIVE ? term : 0;                              \
  }
#if TEAM > 1
#define SHARE_NORM(n)                                         \
  if (member == 0) GIVE_NORM(n)                               \
  barrier(CLK_LOCAL_MEM_FENCE);                               \
  EACH_ROW NORMS(i)[n] = norm_parts[i][id - member * RUN];    \
  barrier(CLK_LOCAL_MEM_FENCE);
#else
#define SHARE_NORM(n)
#endif
#define TAKE_EARLY_SUM(n) EACH_TURN { ADD_TERMS(n) } GATHER({GIVE_NORM(n)}, {TAKE_NORM(n)}) SHARE_NORM(n)

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  const uint id = (uint)get_local_id(0) % GROUP;
  const int member = id / RUN % TEAM;
  const uint own = group * (GROUP / TEAM) + id / (RUN * TEAM) * RUN + id % RUN;
  const uint tiles = BATCHES * TILES_M * TILES_N;
  const uint tile = min(own, tiles - 1);  // Spare teams still have to reach the barriers.
  const int first_vector = tile % TILES_N * PANELS;
  const int first_row = tile / TILES_N % TILES_M * TILE_M;
  const int batch = BATCHES == 1 ? 0 : tile / TILES_N / TILES_M;
  local VECTOR(*parts)[PANELS][GROUP] = (local VECTOR(*)[PANELS][GROUP])scratch;
  local float(*norm_parts)[GROUP] = (local float(*)[GROUP])(parts + TILE_M);

  float norms[TILE_M][2];
  EACH_ROW NORMS(i)[0] = NORMS(i)[1] = 0;
#if EARLY_SUMS > 0
  TAKE_EARLY_SUM(0)
#endif
#if EARLY_SUMS > 1
  TAKE_EARLY_SUM(1)
#endif

  VECTOR sums[TILE_M][PANELS];
  VECTOR totals[TILE_M][PANELS];
  EACH_SUM sums[i][j] = totals[i][j] = 0;
  EACH_TURN {
#if BITS
    uint b[PANELS][CHUNK * BITS / 32 * LANES];
#else
    ELEMENT b[PANELS][CHUNK * LANES];
#endif
    EACH_PANEL NAME(load_b)(ARGS, batch, COLUMNS(j), STEP, START(b[j]));
    ELEMENT a[TILE_M][CHUNK];
    EACH_ROW NAME(load_a)(ARGS, batch, ROW(i), STEP, NORMS(i), START(a[i]));
#if LATE_SUM
    ADD_TERMS(0)
#endif
    VECTOR next[TILE_M][PANELS];
#if BITS
    EACH_SUM next[i][j] = 0;
    EACH_DEPTH EACH_PANEL {
      const VECTOR codes = CODES(j);
      EACH_ROW next[i][j] += a[i][depth] * codes;
    }
    EACH_SUM {
      float scales[LANES];
      float zeros[LANES];
      NAME(load_scales)(ARGS, batch, COLUMNS(j), STEP, START(scales), START(zeros));
#if HAS_ZEROS
      float total = 0;
      EACH_DEPTH total += a[i][depth];
      next[i][j] -= total * VECTOR_OF(float, zeros);
#endif
      next[i][j] = next[i][j] * VECTOR_OF(float, scales) + sums[i][j];
    }
#else
    EACH_SUM next[i][j] = sums[i][j];
    EACH_DEPTH EACH_SUM ADD_PRODUCT(next[i][j], a[i][depth], B_VECTOR(ELEMENT, j, depth), LANES);
#endif
    EACH_SUM sums[i][j] = IS_LIVE ? next[i][j] : sums[i][j];
    FLUSH_SUMS(turn, EACH_SUM, sums[i][j], totals[i][j])
  }
  if (FLUSH > 0) EACH_SUM sums[i][j] += totals[i][j];

  GATHER({ EACH_SUM parts[i][j][id] = sums[i][j]; if (LATE_SUM) GIVE_NORM(0) },
         { EACH_SUM sums[i][j] += parts[i][j][other]; if (LATE_SUM) TAKE_NORM(0) })
  EACH_ROW if (member == 0 && own < tiles && first_row + i < M) {
#if LATE_SUM
    float factor;
    NAME(factor)(ARGS, batch, first_row + i, NORMS(i), &factor);
    EACH_PANEL sums[i][j] *= factor;
#endif
    EACH_PANEL {
      ELEMENT results[LANES];
      PASTE(vstore, LANES)(sums[i][j], 0, START(results));
      const int exists = VECTORS % PANELS == 0 || first_vector + j < VECTORS;
      NAME(store)(ARGS, batch, first_row + i, COLUMNS(j), exists, START(results));
    }
  }
}
