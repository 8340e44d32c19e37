// A product that is bound by reading B. A TEAM of work-items divides the depth of TILE_M rows by four
// columns, CHUNK at a step. RUN neighbouring work-items belong to neighbouring teams.
#define VECTOR PASTE(ELEMENT, 4)
#define VECTORS CEIL_DIV(N, 4)
#define TILES_M CEIL_DIV(M, TILE_M)
#define EACH_ROW UNROLL for (int i = 0; i < TILE_M; ++i)
// Each of the first `takers` members adds every `takers`-th sum of the first `givers` to its own.
#define GATHER(takers, givers)                                               \
  if (member >= takers && member < givers) EACH_ROW parts[i][id] = sums[i];  \
  barrier(CLK_LOCAL_MEM_FENCE);                                              \
  if (member < takers) UNROLL for (int j = takers; j < givers; j += takers) { \
    EACH_ROW sums[i] += parts[i][id + j * RUN];                              \
  }

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  const uint id = (uint)get_local_id(0) % GROUP;
  const int member = id / RUN % TEAM;
  const uint own = group * (GROUP / TEAM) + id / (RUN * TEAM) * RUN + id % RUN;
  const uint tiles = BATCHES * TILES_M * VECTORS;
  const uint tile = min(own, tiles - 1);  // Spare teams still have to reach the barriers.
  const int vector = tile % VECTORS;
  const int first_row = tile / VECTORS % TILES_M * TILE_M;
  const int batch = tile / VECTORS / TILES_M;

  VECTOR sums[TILE_M];
  VECTOR totals[TILE_M];
  EACH_ROW sums[i] = totals[i] = 0;
#if IS_NVIDIA
  _Pragma("unroll 4")
#endif
  for (int step = member; step < STEPS; step += TEAM) {
    ELEMENT b[CHUNK][4];
    NAME(load_b)(ARGS, batch, vector, step, b[0]);
    EACH_ROW {
      ELEMENT a[CHUNK];
      NAME(load_a)(ARGS, batch, min(first_row + i, M - 1), step, a);
      UNROLL for (int depth = 0; depth < CHUNK; ++depth) sums[i] += a[depth] * (VECTOR)(LIST_4(b[depth]));
    }
    FLUSH_SUMS(step / TEAM, EACH_ROW, sums[i], totals[i])
  }
  if (FLUSH > 0) EACH_ROW sums[i] += totals[i];

#if TEAM > 1
  local VECTOR(*parts)[GROUP] = (local VECTOR(*)[GROUP])scratch;
#if TEAM > 16
  GATHER(8, TEAM)
  GATHER(1, 8)
#else
  GATHER(1, TEAM)
#endif
#endif
  EACH_ROW if (member == 0 && own < tiles && first_row + i < M) {
    const ELEMENT results[4] = {sums[i].x, sums[i].y, sums[i].z, sums[i].w};
    NAME(store)(ARGS, batch, first_row + i, vector, 1, results);
  }
}
