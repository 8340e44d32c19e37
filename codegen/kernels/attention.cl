// A TEAM of work-items computes one row of attention. Each takes every TEAM-th key and keeps a
// running softmax: its greatest score so far, and sums that are weighted relative to that.
#define TEAMS (GROUP / TEAM)
#define AT_ONCE (GROUP == 1 ? 8 : 1)  // A CPU takes the exponentials of so many keys together.
#define EACH_CHUNK UNROLL for (int i = 0; i < COLUMN_CHUNKS; ++i)

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  const int id = get_local_id(0);
  const int member = id / TEAMS;
  const int own = group * TEAMS + id % TEAMS;
  const int batch = min(own, BATCHES * ROWS - 1) / ROWS;
  const int row = own % ROWS;

  int limit;
  NAME(limit)(ARGS, batch, row, &limit);
  float elements[8];
  float8 query[DEPTH_CHUNKS];
  float8 sums[COLUMN_CHUNKS];
  UNROLL for (int i = 0; i < DEPTH_CHUNKS; ++i) query[i] = LOAD_8(QUERY, batch, row, i);
  float8 earlier_sums[COLUMN_CHUNKS];
  EACH_CHUNK sums[i] = earlier_sums[i] = 0;
  float earlier_total = 0;
  float greatest = -FLT_MAX;
  float total = 0;
  for (int first = member; first < limit; first += TEAM * AT_ONCE) {
    float scores[AT_ONCE];
    float peak = greatest;
    UNROLL for (int turn = 0; turn < AT_ONCE; ++turn) {
      const int key = turn == 0 ? first : min(first + turn, limit - 1);
      float8 products = 0;
      UNROLL for (int i = 0; i < DEPTH_CHUNKS; ++i) products += query[i] * LOAD_8(KEY, batch, key, i);
      float score = sum_of_8(products);
      NAME(score)(ARGS, batch, row, key, &score);
      scores[turn] = score;
      peak = score > peak ? score : peak;
    }
    if (peak > greatest) {
      const float fade = exp(greatest - peak);
      EACH_CHUNK sums[i] *= fade;
      total *= fade;
      if (FLUSH > 0) EACH_CHUNK earlier_sums[i] *= fade;
      earlier_total *= fade;
      greatest = peak;
    }
#if AT_ONCE == 8
    vstore8(exp(vload8(0, scores) - greatest), 0, scores);
#else
    *START(scores) = exp(*START(scores) - greatest);
#endif
    for (int turn = 0, key = first; turn < AT_ONCE && key < limit; ++turn, ++key) {
      total += scores[turn];
      EACH_CHUNK sums[i] += scores[turn] * LOAD_8(VALUE, batch, key, i);
      FLUSH_SUMS(key / TEAM, EACH_CHUNK, sums[i], earlier_sums[i])
      FLUSH_SUMS(key / TEAM, , total, earlier_total)
    }
  }
  if (FLUSH > 0) {
    EACH_CHUNK sums[i] += earlier_sums[i];
    total += earlier_total;
  }

  float share = 1 / total;
#if TEAM > 1
  local float8* parts = (local float8*)scratch;
  local float2* states = (local float2*)(parts + GROUP);
  states[id] = (float2)(greatest, total);
  barrier(CLK_LOCAL_MEM_FENCE);
  float overall = greatest;
  for (int other = id % TEAMS; other < GROUP; other += TEAMS) overall = fmax(overall, states[other].x);
  total = 0;
  for (int other = id % TEAMS; other < GROUP; other += TEAMS) {
    total += states[other].y * exp(states[other].x - overall);
  }
  share = exp(greatest - overall) / total;
#endif
  EACH_CHUNK {
    float8 sum = sums[i] * share;
#if TEAM > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    parts[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
#if TEAM > 8
    if (member < 8) {
      UNROLL for (int other = 8; other < TEAM; other += 8) sum += parts[id + other * TEAMS];
      parts[id] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (member == 0) UNROLL for (int other = 1; other < LESSER(TEAM, 8); ++other) sum += parts[id + other * TEAMS];
#endif
    vstore8(sum, 0, START(elements));
    if (member == 0 && own < BATCHES * ROWS) NAME(store)(ARGS, batch, row, i, START(elements), total);
  }
}
