// A product without local memory: each work-item keeps TILE_M vectors of TILE_N sums in registers.
// A step gathers DEPTH columns of A, CHUNK at a time, so that the inner loop has no index arithmetic.
#define VECTOR PASTE(ELEMENT, TILE_N)
#define EACH_ROW UNROLL for (int i = 0; i < TILE_M; ++i)
#define TILES_M CEIL_DIV(M, TILE_M)
#define TILES_N CEIL_DIV(N, TILE_N)

ITEM_TASK void NAME(task)(TASK_PARAMS, const uint item) {
  const int batch = item / (TILES_M * TILES_N);
  if (batch >= BATCHES) return;
  const int vector = COLUMNS_FIRST ? item % TILES_N : item / TILES_M % TILES_N;
  const int first_row = (COLUMNS_FIRST ? item / TILES_N % TILES_M : item % TILES_M) * TILE_M;

  VECTOR sums[TILE_M];
  VECTOR totals[TILE_M];
  EACH_ROW sums[i] = totals[i] = 0;
  for (int step = 0; step < STEPS; ++step) {
    ELEMENT a[TILE_M][DEPTH];
    for (int i = 0; i < TILE_M; ++i) {
      const int row = min(first_row + i, M - 1);
      for (int chunk = 0; chunk < DEPTH / CHUNK; ++chunk) {
        NAME(load_a)(ARGS, batch, row, step, chunk, &a[i][chunk * CHUNK]);
      }
    }
    _Pragma("unroll 2") for (int depth = 0; depth < DEPTH; ++depth) {
      ELEMENT elements[TILE_N];
      NAME(load_b)(ARGS, batch, vector, step, depth, elements);
      const VECTOR b = (VECTOR)(PASTE(LIST_, TILE_N)(elements));
      EACH_ROW ADD_PRODUCT(sums[i], a[i][depth], b, TILE_N);
    }
    FLUSH_SUMS(step, EACH_ROW, sums[i], totals[i])
  }
  if (FLUSH > 0) EACH_ROW sums[i] += totals[i];

  ELEMENT results[TILE_M][TILE_N];
  EACH_ROW PASTE(vstore, TILE_N)(sums[i], 0, results[i]);
  for (int i = 0; i < TILE_M && first_row + i < M; ++i) {
    NAME(store)(ARGS, batch, first_row + i, vector, 1, results[i]);
  }
}
