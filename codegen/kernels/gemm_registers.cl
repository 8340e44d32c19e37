// A product without local memory: each work-item keeps TILE_M vectors of TILE_N sums in registers.
// A step gathers DEPTH columns of A, CHUNK at a time, so that the inner loop has no index arithmetic.
// With HALF_TERMS, so many products at a time are summed as FACTORs, which are halves.
#define VECTOR PASTE(ELEMENT, TILE_N)
#define FACTORS PASTE(FACTOR, TILE_N)
// A GPU keeps an array in registers only if every index is a constant. Mesa unrolls no loop whose
// body is long, so up to eight rows are written out.
#if DEPTH <= 8
#define FOR_ROW(row, work) if (row < TILE_M) { const int i = first_index() + row; work }
#define FOR_ROWS(work)                                                  \
  FOR_ROW(0, work) FOR_ROW(1, work) FOR_ROW(2, work) FOR_ROW(3, work)   \
  FOR_ROW(4, work) FOR_ROW(5, work) FOR_ROW(6, work) FOR_ROW(7, work)
#define UNROLL_DEPTH UNROLL
#else
#define FOR_ROWS(work) for (int i = 0; i < TILE_M; ++i) { work }
#define UNROLL_DEPTH _Pragma("unroll 2")
#endif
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
#if DEPTH <= 8
  ROLLED
#endif
  for (int step = 0; step < STEPS; ++step) {
    ELEMENT a[TILE_M][DEPTH];
    FOR_ROWS(for (int chunk = 0; chunk < DEPTH / CHUNK; ++chunk) {
      NAME(load_a)(ARGS, batch, min(first_row + i, M - 1), step, chunk, &a[i][chunk * CHUNK]);
    })
#if HALF_TERMS
    FACTORS partial[TILE_M];
    EACH_ROW partial[i] = 0;
#endif
    UNROLL_DEPTH for (int depth = 0; depth < DEPTH; ++depth) {
      ELEMENT elements[TILE_N];
      NAME(load_b)(ARGS, batch, vector, step, depth, START(elements));
      const VECTOR b = (VECTOR)(PASTE(LIST_, TILE_N)(elements));
#if HALF_TERMS
      EACH_ROW partial[i] += (FACTOR)a[i][depth] * PASTE(convert_, FACTORS)(b);
      if ((depth + 1) % HALF_TERMS == 0 || depth + 1 == DEPTH) EACH_ROW {
        sums[i] += PASTE(convert_, VECTOR)(partial[i]);
        partial[i] = 0;
      }
#else
      EACH_ROW ADD_PRODUCT(sums[i], a[i][depth], b, TILE_N);
#endif
    }
    FLUSH_SUMS(step, EACH_ROW, sums[i], totals[i])
  }
  if (FLUSH > 0) EACH_ROW sums[i] += totals[i];

  ELEMENT results[TILE_M][TILE_N];
  EACH_ROW PASTE(vstore, TILE_N)(sums[i], 0, START(results[i]));
  FOR_ROWS(if (first_row + i < M) NAME(store)(ARGS, batch, first_row + i, vector, 1, START(results[i]));)
}
