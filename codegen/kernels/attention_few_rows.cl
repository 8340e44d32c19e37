// A work-group takes one row of HEADS heads that share their keys, through every SPLITS-th block of
// those. A team of LANES work-items reads a key together, a chunk each, and keeps a running softmax
// of the TURNS keys that it has in each block. If SPLITS > 1, a second task combines the results.
#define TEAMS (GROUP / LANES)
#define BLOCK (TEAMS * TURNS)
#define EACH_HEAD UNROLL for (int h = 0; h < HEADS; ++h)
#define EACH_TURN UNROLL for (int t = 0; t < TURNS; ++t)

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  const uint id = (uint)get_local_id(0) % GROUP;
  const int lane = id % LANES;
  const int team = id / LANES;
  const int split = group % SPLITS;
  const int row = group / SPLITS % ROWS;
  const int batch = group / SPLITS / ROWS * HEADS;
  local float8* parts = (local float8*)scratch;
  local float* peaks = (local float*)(parts + GROUP);
  local float* totals = peaks + TEAMS;
  local float(*scores)[BLOCK] = (local float(*)[BLOCK])(totals + TEAMS);
  local float(*products)[BLOCK][LANES + 1] = (local float(*)[BLOCK][LANES + 1])(scores + HEADS);

  float elements[8];
  float8 query[HEADS];
  float8 sums[HEADS];
  float greatest[HEADS];
  float total[HEADS];
  EACH_HEAD {
    query[h] = LOAD_8(QUERY, batch + h, row, lane);
    sums[h] = total[h] = 0;
    greatest[h] = -FLT_MAX;
  }
  ROLLED for (int first = split * BLOCK; first < KEYS; first += SPLITS * BLOCK) {
    float8 keys[TURNS];
    float8 values[TURNS];
    EACH_TURN keys[t] = LOAD_8(KEY, batch, min(first + t * TEAMS + team, KEYS - 1), lane);
    EACH_TURN values[t] = LOAD_8(VALUE, batch, min(first + t * TEAMS + team, KEYS - 1), lane);
    EACH_HEAD EACH_TURN products[h][t * TEAMS + team][lane] = sum_of_8(query[h] * keys[t]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < HEADS * BLOCK) {
      float score = 0;
      UNROLL for (int i = 0; i < LANES; ++i) score += products[id / BLOCK][id % BLOCK][i];
      const int key = first + id % BLOCK;
      NAME(score)(ARGS, batch + id / BLOCK, row, min(key, KEYS - 1), &score);
      scores[id / BLOCK][id % BLOCK] = key < KEYS ? score : -INFINITY;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_HEAD {
      float peak = greatest[h];
      EACH_TURN peak = fmax(peak, scores[h][t * TEAMS + team]);
      const float fade = exp(greatest[h] - peak);
      greatest[h] = peak;
      sums[h] *= fade;
      total[h] *= fade;
      EACH_TURN {
        const float weight = exp(scores[h][t * TEAMS + team] - peak);
        total[h] += weight;
        sums[h] += first + t * TEAMS + team < KEYS ? weight * values[t] : (float8)0;
      }
    }
  }

  EACH_HEAD {
    if (lane == 0) peaks[team] = greatest[h];
    barrier(CLK_LOCAL_MEM_FENCE);
    float overall = -FLT_MAX;
    UNROLL for (int i = 0; i < TEAMS; ++i) overall = fmax(overall, peaks[i]);
    const float fade = exp(greatest[h] - overall);
    parts[id] = sums[h] * fade;
    if (lane == 0) totals[team] = total[h] * fade;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int column = id; column < COLUMNS; column += GROUP) {
      float sum = 0;
      float whole = 0;
      UNROLL for (int i = 0; i < TEAMS; ++i) {
        sum += ((local const float*)parts)[i * LANES * 8 + column];
        whole += totals[i];
      }
#if SPLITS > 1
      NAME(store_part)(ARGS, batch + h, row, split, column, sum, whole, overall);
#else
      sum /= whole;
      NAME(store)(ARGS, batch + h, row, column, &sum, whole);
#endif
    }
  }
}
