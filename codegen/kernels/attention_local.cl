// Attention for heads that do not fit a work-item's registers. A TEAM computes one row, each member
// TURNS keys at a time, for which it reads the query again. Its running sums lie in local memory.
#define TEAMS (GROUP / TEAM)
#define TURNS 4
#define EACH_TURN UNROLL for (int t = 0; t < TURNS; ++t)
#define EACH_MEMBER for (int other = id % TEAMS; other < GROUP; other += TEAMS)
// Mesa unrolls any loop whose count it knows, and then spills. No launch has four dimensions.
#define EACH_CHUNK(count) ROLLED for (int i = 0; i < count + (int)get_work_dim() / 4; ++i)
#define KEY_OF(t) min(first + t, limit - 1)

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  const int id = get_local_id(0);
  const int member = id / TEAMS;
  const int own = group * TEAMS + id % TEAMS;
  const int batch = min(own, BATCHES * ROWS - 1) / ROWS;
  const int row = own % ROWS;
  local float8(*sums)[GROUP] = (local float8(*)[GROUP])scratch;
  local float2* states = (local float2*)(sums + COLUMN_CHUNKS);

  int limit;
  NAME(limit)(ARGS, batch, row, &limit);
  float elements[8];
  for (int i = 0; i < COLUMN_CHUNKS; ++i) sums[i][id] = 0;
  float greatest = -FLT_MAX;
  float total = 0;
  ROLLED for (int first = member * TURNS; first < limit; first += TEAM * TURNS) {
    float scores[TURNS];
    EACH_TURN scores[t] = 0;
    EACH_CHUNK(DEPTH_CHUNKS) {
      const float8 query = LOAD_8(QUERY, batch, row, i);
      EACH_TURN scores[t] += sum_of_8(query * LOAD_8(KEY, batch, KEY_OF(t), i));
    }
    float peak = greatest;
    EACH_TURN {
      NAME(score)(ARGS, batch, row, KEY_OF(t), &scores[t]);
      peak = scores[t] > peak ? scores[t] : peak;
    }
    const float fade = exp(greatest - peak);
    greatest = peak;
    float added = 0;
    EACH_TURN added += scores[t] = first + t < limit ? exp(scores[t] - peak) : 0;
    total = total * fade + added;
    EACH_CHUNK(COLUMN_CHUNKS) {
      float8 sum = 0;
      EACH_TURN if (first + t < limit) sum += scores[t] * LOAD_8(VALUE, batch, KEY_OF(t), i);
      sums[i][id] = sums[i][id] * fade + sum;
    }
  }

  states[id] = (float2)(greatest, total);
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_MEMBER greatest = fmax(greatest, states[other].x);
  total = 0;
  EACH_MEMBER total += states[other].y * exp(states[other].x - greatest);
  ROLLED for (int i = member; i < COLUMN_CHUNKS && own < BATCHES * ROWS; i += TEAM) {
    float8 sum = 0;
    EACH_MEMBER sum += sums[i][other] * exp(states[other].x - greatest);
    vstore8(sum / total, 0, START(elements));
    NAME(store)(ARGS, batch, row, i, START(elements), total);
  }
}
