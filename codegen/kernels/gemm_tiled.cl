// A work-group computes BLOCK_M by BLOCK_N results from double-buffered tiles of DEPTH in local
// memory; each work-item keeps TILE_M by TILE_N sums. SLICES sets of work-items divide each tile's
// depth between them. A_RUN and B_RUN say how many neighbouring work-items fetch along a row.
// With HALF_TERMS, so many products at a time are summed as FACTORs, which are halves.
#define VECTOR PASTE(ELEMENT, 4)
#define FACTORS PASTE(FACTOR, 4)
#define THREADS_M (BLOCK_M / TILE_M)
#define THREADS_N (BLOCK_N / TILE_N)
#define THREADS (THREADS_M * THREADS_N * SLICES)
// In vectors. A is stored transposed; its spare vector spreads those stores over the banks.
#define A_PITCH (BLOCK_M / 4 + 1)
#define B_PITCH (BLOCK_N / 4)
#define TILE_SIZE (DEPTH * (A_PITCH + B_PITCH))
#define A_VECTORS (BLOCK_M * DEPTH / 4)
#define B_VECTORS (B_PITCH * DEPTH)
#define EACH_VECTOR(count)                                          \
  UNROLL for (int i = 0, v = id; i < CEIL_DIV(count, THREADS); ++i, v += THREADS) \
    if (count % THREADS == 0 || v < count)
#define EACH_SUM UNROLL for (int i = 0; i < TILE_M; ++i) UNROLL for (int j = 0; j < TILE_N / 4; ++j)
#define A_ROW ((uint)v / A_RUN % BLOCK_M)
#define A_CHUNK ((uint)v / (A_RUN * BLOCK_M) * A_RUN + (uint)v % A_RUN)
#define B_DEPTH ((uint)v / B_RUN % DEPTH)
#define B_VECTOR ((uint)v / (B_RUN * DEPTH) * B_RUN + (uint)v % B_RUN)

#define FETCH(step)                                                                             \
  EACH_VECTOR(A_VECTORS)                                                                        \
    NAME(load_a)(ARGS, batch, min(first_row + (int)A_ROW, M - 1), step, A_CHUNK, next_a[i]);    \
  EACH_VECTOR(B_VECTORS)                                                                        \
    NAME(load_b)(ARGS, batch, min(first_vector + (int)B_VECTOR, CEIL_DIV(N, 4) - 1), step, B_DEPTH, \
                 next_b[i]);
#define STASH(tile)                                                                     \
  EACH_VECTOR(A_VECTORS) UNROLL for (int lane = 0; lane < 4; ++lane) {                  \
    ((local FACTOR*)(tile))[(A_CHUNK * 4 + lane) * A_PITCH * 4 + A_ROW] = next_a[i][lane]; \
  }                                                                                     \
  EACH_VECTOR(B_VECTORS)                                                                \
    (tile)[DEPTH * A_PITCH + B_DEPTH * B_PITCH + B_VECTOR] = PASTE(convert_, FACTORS)((VECTOR)(LIST_4(next_b[i])));

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  local FACTORS* tiles = (local FACTORS*)scratch;
  const int first_vector = group % CEIL_DIV(N, BLOCK_N) * B_PITCH;
  const int first_row = group / CEIL_DIV(N, BLOCK_N) % CEIL_DIV(M, BLOCK_M) * BLOCK_M;
  const int batch = group / (CEIL_DIV(N, BLOCK_N) * CEIL_DIV(M, BLOCK_M));

  // Neighbours form patches eight wide, which read few distinct vectors of either tile.
  const uint id = get_local_id(0);
  const uint patch = LESSER(THREADS_N, 8);
  const uint slice = id / (THREADS_M * THREADS_N);
  const uint y = id / patch % THREADS_M;
  const uint x = id / (patch * THREADS_M) % (THREADS_N / patch) * patch + id % patch;

  VECTOR sums[TILE_M][TILE_N / 4];
  VECTOR totals[TILE_M][TILE_N / 4];
  EACH_SUM sums[i][j] = totals[i][j] = 0;
  ELEMENT next_a[CEIL_DIV(A_VECTORS, THREADS)][4];
  ELEMENT next_b[CEIL_DIV(B_VECTORS, THREADS)][4];
  FETCH(0)
  STASH(tiles)
  ROLLED for (int step = 0; step < STEPS; ++step) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (step + 1 < STEPS) { FETCH(step + 1) }
    local const FACTORS* tile = tiles + (step & 1) * TILE_SIZE;
    local const FACTORS* a_rows = tile + slice * A_PITCH + y;
    local const FACTORS* b_rows = tile + DEPTH * A_PITCH + slice * B_PITCH + x;
#if HALF_TERMS
#define PARTIAL partial
    FACTORS partial[TILE_M][TILE_N / 4];
    EACH_SUM partial[i][j] = 0;
#else
#define PARTIAL sums
#endif
#ifdef __AMDGCN__
    _Pragma("unroll 4")  // Or its compiler reads the whole tile first, and spills it.
#else
    UNROLL
#endif
    for (int depth = 0; depth < DEPTH; depth += SLICES) {
      UNROLL for (int i = 0; i < TILE_M / 4; ++i) {
        const FACTORS a = a_rows[depth * A_PITCH + i * THREADS_M];
        UNROLL for (int j = 0; j < TILE_N / 4; ++j) {
          const FACTORS b = b_rows[depth * B_PITCH + j * THREADS_N];
          ADD_PRODUCT(PARTIAL[i * 4 + 0][j], a.x, b, 4);
          ADD_PRODUCT(PARTIAL[i * 4 + 1][j], a.y, b, 4);
          ADD_PRODUCT(PARTIAL[i * 4 + 2][j], a.z, b, 4);
          ADD_PRODUCT(PARTIAL[i * 4 + 3][j], a.w, b, 4);
        }
      }
#if HALF_TERMS
      if ((depth / SLICES + 1) % HALF_TERMS == 0) EACH_SUM {
        sums[i][j] += convert_float4(partial[i][j]);
        partial[i][j] = 0;
      }
#endif
    }
    if (step + 1 < STEPS) { STASH(tiles + (~step & 1) * TILE_SIZE) }
    FLUSH_SUMS(step, EACH_SUM, sums[i][j], totals[i][j])
  }
  if (FLUSH > 0) EACH_SUM sums[i][j] += totals[i][j];

#define FINISH(row, vector, sum)                                      \
  if ((M % BLOCK_M == 0 || first_row + row < M) && \
      (N % BLOCK_N == 0 || first_vector + vector < CEIL_DIV(N, 4))) { \
    const ELEMENT results[4] = {sum.x, sum.y, sum.z, sum.w};            \
    NAME(store)(ARGS, batch, first_row + row, first_vector + vector, 1, results); \
  }
#if SLICES > 1
  local VECTOR* parts = (local VECTOR*)scratch;
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  EACH_SUM {
    const int row = (i / 4 * THREADS_M + y) * 4 + i % 4;
    const int vector = j * THREADS_N + x;
#if SLICES > 1
    parts[(slice * BLOCK_M + row) * B_PITCH + vector] = sums[i][j];
#else
    FINISH(row, vector, sums[i][j])
#endif
  }
#if SLICES > 1
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_VECTOR((BLOCK_M * B_PITCH)) {
    VECTOR sum = parts[v];
#if IS_NVIDIA
    UNROLL for (int other = 1; other < SLICES; ++other) sum += parts[other * BLOCK_M * B_PITCH + v];
#else  // Given the count, Intel's compiler reads them all first, and spills them.
    for (int at = v + BLOCK_M * B_PITCH; at < SLICES * BLOCK_M * B_PITCH; at += BLOCK_M * B_PITCH) sum += parts[at];
#endif
    const int row = (uint)v / B_PITCH;
    const int vector = (uint)v % B_PITCH;
    FINISH(row, vector, sum)
  }
#endif
}
