// A work-group computes BLOCK_M by BLOCK_N results on tensor cores, with STAGES tiles of CHUNKS
// chunks to a row in flight. SLICES sets of warps divide each tile's depth between them. A_RUN and
// B_RUN say how many neighbouring work-items fetch along a row. With IN_GROUPS, Hopper's warp groups
// multiply, up to LAG steps behind the work-items; other devices do the same work warp by warp.
#define WGMMA (HAS_PTX && IN_GROUPS)
#define AHEAD (STAGES - 1 - LAG)
#define FETCHES_FIRST (AHEAD == 1 || !A_COPIED)
#define THREADS (32 * WARPS_M * WARPS_N * SLICES)
#define ROW_BLOCKS (BLOCK_M / WARPS_M / 16)
#define COLUMN_BLOCKS (BLOCK_N / WARPS_N / 8)
#define TILE_SIZE ((BLOCK_M + BLOCK_N) * CHUNKS)
#define EACH_CHUNK(rows, run)                                                                   \
  UNROLL for (uint i = 0; i < CEIL_DIV(rows * CHUNKS, THREADS); ++i)                            \
    for (uint v = id + i * THREADS, row = v / run % rows, chunk = v / (run * rows) * run + v % run, \
              once = rows * CHUNKS % THREADS == 0 || v < rows * CHUNKS;                         \
         once; once = 0)
// The tile's rows hold B's columns in the order that leaves each work-item LANES neighbouring sums.
#define B_COLUMN(row) \
  (row / (LANES * 4) * (LANES * 4) + row % 8 / 2 * LANES + row % (LANES * 4) / 8 * 2 + row % 2)
// A tile lies in panels of up to eight chunks to a row.
#define PANEL LESSER(CHUNKS, 8)
#define TILE_SLOT(row, chunk, rows) ((chunk) / PANEL * rows * PANEL + SLOT(row, (chunk) % PANEL, PANEL))
#define A_SLOT(step, row, chunk) ((uint)(step) % STAGES * TILE_SIZE + TILE_SLOT(row, chunk, BLOCK_M))
#define B_SLOT(step, row, chunk) \
  ((uint)(step) % STAGES * TILE_SIZE + BLOCK_M * CHUNKS + TILE_SLOT(row, chunk, BLOCK_N))

#define FETCH(step)                                                                              \
  EACH_CHUNK(BLOCK_M, A_RUN)                                                                     \
    FETCH_CHUNK(A, A_SLOT(step, row, chunk), held_a[i], batch, first_row + row, M, step, chunk)  \
  EACH_CHUNK(BLOCK_N, B_RUN)                                                                     \
    FETCH_CHUNK(B, B_SLOT(step, row, chunk), held_b[i], batch, first_column + B_COLUMN(row), N,  \
                step, chunk)
#if B_IS_CODES
#define STASH_B(slot, held) tiles[slot] = chunk_of_codes(held)
#else
#define STASH_B(slot, held) STASH_CHUNK(B, slot, held)
#endif
#define STASH(step)                                                                   \
  EACH_CHUNK(BLOCK_M, A_RUN) { STASH_CHUNK(A, A_SLOT(step, row, chunk), held_a[i]); } \
  EACH_CHUNK(BLOCK_N, B_RUN) { STASH_B(B_SLOT(step, row, chunk), held_b[i]); }
#define EACH_BLOCK \
  UNROLL for (int i = 0; i < ROW_BLOCKS; ++i) UNROLL for (int j = 0; j < COLUMN_BLOCKS; ++j)

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  DECLARE_TILES;
  const int first_column = group % CEIL_DIV(N, BLOCK_N) * BLOCK_N;
  const int first_row = group / CEIL_DIV(N, BLOCK_N) % CEIL_DIV(M, BLOCK_M) * BLOCK_M;
  const int batch = group / (CEIL_DIV(N, BLOCK_N) * CEIL_DIV(M, BLOCK_M));

  const uint id = (uint)get_local_id(0) % THREADS;  // Tells the compiler its range.
  const uint lane = id % 32;
  const uint warp_column = id / (32 * WARPS_M) % WARPS_N * COLUMN_BLOCKS * 8;
  const uint warp_row = id / 32 % WARPS_M * ROW_BLOCKS * 16;
  const uint slice = id / (32 * WARPS_N * WARPS_M);
  const uint a_row = warp_row + lane % 16;
  const uint b_row = warp_column + lane % 8 + lane / 16 * 8;

  ELEMENT sums[ROW_BLOCKS][COLUMN_BLOCKS][4];
  EACH_BLOCK UNROLL for (int k = 0; k < 4; ++k) sums[i][j][k] = 0;
  float held_a[CEIL_DIV(BLOCK_M * CHUNKS, THREADS)][8];
  float held_b[CEIL_DIV(BLOCK_N * CHUNKS, THREADS)][8];
  UNROLL for (int step = 0; step < AHEAD; ++step) {
    if (step < STEPS) {
      FETCH(step)
      STASH(step)
    }
    END_COPIES();
  }
  // Unrolling turns a short gather's taps into constants.
#if HAS_PTX && A_RUN == 1 && HAS_FEW_STEPS
  UNROLL
#else
  ROLLED
#endif
  for (int step = 0; step < STEPS; ++step) {
    const int next = step + AHEAD;
    AWAIT_COPIES(AHEAD - 1);
#if WGMMA
    PUBLISH_TILES();
    barrier(CLK_LOCAL_MEM_FENCE);
    // Starting the products blocks until most are done, so a lone fetch in flight goes first.
    if (FETCHES_FIRST && next < STEPS) { FETCH(next) }
    BEGIN_GROUP_MMAS();
    UNROLL for (uint turn = 0; turn < CHUNKS / 2 / SLICES; ++turn) {
      const uint chunk = (turn * SLICES + slice) * 2;
      GROUP_MMA(A_SLOT(step, warp_row / 64 * 64, chunk), B_SLOT(step, warp_column, chunk));
    }
    END_GROUP_MMAS();
    if (!FETCHES_FIRST && next < STEPS) { FETCH(next) }
    if (next < STEPS) { STASH(next) }
    END_COPIES();
    AWAIT_GROUP_MMAS(LAG);
  }
  AWAIT_SUMS();
#else
    barrier(CLK_LOCAL_MEM_FENCE);
    if (next < STEPS) { FETCH(next) }
    END_COPIES();
    WARP_UNROLL for (uint turn = 0; turn < CHUNKS / 2 / SLICES; ++turn) {
      const uint chunk = (turn * SLICES + slice) * 2;
      uint a[ROW_BLOCKS][4];
      uint b[COLUMN_BLOCKS / 2][4];
      WARP_UNROLL for (int i = 0; i < ROW_BLOCKS; ++i) {
        LOAD_MATRICES(a[i], A_SLOT(step, a_row, chunk + lane / 16) + i * 16 * PANEL);
      }
      WARP_UNROLL for (int j = 0; j < COLUMN_BLOCKS / 2; ++j) {
        LOAD_MATRICES(b[j], B_SLOT(step, b_row, chunk + lane / 8 % 2) + j * 16 * PANEL);
      }
      WARP_UNROLL for (int block = 0; block < ROW_BLOCKS * COLUMN_BLOCKS; ++block) {
        const int i = block / COLUMN_BLOCKS;
        const int j = block % COLUMN_BLOCKS;
#if BYTES
        BYTE_MMA(sums[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1])
#else
        MMA(sums[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1])
#endif
      }
    }
    if (next < STEPS) { STASH(next) }
  }
#endif

#if SLICES > 1
#define PARTIAL(slice) \
  tiles[(((slice) - 1) * ROW_BLOCKS * COLUMN_BLOCKS + i * COLUMN_BLOCKS + j) * (THREADS / SLICES) + \
        id % (THREADS / SLICES)]
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0) EACH_BLOCK PARTIAL(slice) = as_uint4((PASTE(ELEMENT, 4))(LIST_4(sums[i][j])));
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0) return;
  UNROLL for (int other = 1; other < SLICES; ++other) EACH_BLOCK {
    const PASTE(ELEMENT, 4) partial = PASTE(as_, PASTE(ELEMENT, 4))(PARTIAL(other));
    sums[i][j][0] += partial.x;
    sums[i][j][1] += partial.y;
    sums[i][j][2] += partial.z;
    sums[i][j][3] += partial.w;
  }
#endif

  UNROLL for (int i = 0; i < ROW_BLOCKS * 2; ++i) {
    UNROLL for (int j = 0; j < COLUMN_BLOCKS; j += LANES / 2) {
      const int row = first_row + warp_row + i * 8 + lane / 4;
      const int vector = (first_column + warp_column + j * 8) / LANES + lane % 4;
      ELEMENT results[LANES];
      UNROLL for (int k = 0; k < LANES; ++k) results[k] = sums[i / 2][j + k / 2][i % 2 * 2 + k % 2];
      const bool has_row = M % BLOCK_M == 0 || row < M;
      const bool has_vector = N % BLOCK_N == 0 || vector < CEIL_DIV(N, LANES);
      NAME(store)(ARGS, batch, has_row ? row : M - 1, has_vector ? vector : CEIL_DIV(N, LANES) - 1,
                  has_row & has_vector, results);
    }
  }
}
