// One or two reductions (PHASES) over each of ROWS rows of STEPS steps, then a store for the row or
// for each step. A TEAM of work-items shares a row, and handles LANES neighbouring rows at once.
// The order of combining is fixed, so results repeat exactly.
#define TEAMS (GROUP / TEAM)
#define MEMBER_STRIDE (MEMBERS_ADJACENT ? 1 : TEAMS)
// Summing in blocks keeps the rounding error of a long row small.
#define BLOCK (TEAM * BLOCK_TURNS)
// Driver 580 gives wrong sums when its assembler unrolls this loop over an image.
#if IS_NVIDIA && defined(USES_IMAGES)
#define UNROLL_STEPS ROLLED
#else
#define UNROLL_STEPS
#endif
#define RESULTS START(first), START(second)
#define EACH_LANE UNROLL for (int lane = 0; lane < LANES; ++lane)

#if TEAM > 1
#define COMBINE_TEAM(result, type)                                                              \
  local type(*result##_parts)[GROUP] = (local type(*)[GROUP])spare;                             \
  spare += sizeof(type[LANES][GROUP]);                                                          \
  for (int apart = TEAM / 2; apart > 0; apart /= 2) {                                           \
    if (apart * MEMBER_STRIDE < SHUFFLE_REACH) {                                                \
      EACH_LANE {                                                                               \
        const type other = SHUFFLE_XOR(type, result[lane], (uint)(apart * MEMBER_STRIDE));      \
        if (member < apart) NAME(combine_##result)(ARGS, &result[lane], other);                 \
      }                                                                                         \
      continue;                                                                                 \
    }                                                                                           \
    if (member >= apart && member < 2 * apart) EACH_LANE result##_parts[lane][id] = result[lane]; \
    barrier(CLK_LOCAL_MEM_FENCE);                                                               \
    if (member < apart) EACH_LANE {                                                             \
      NAME(combine_##result)(ARGS, &result[lane], result##_parts[lane][id + apart * MEMBER_STRIDE]); \
    }                                                                                           \
  }                                                                                             \
  if (member == 0) EACH_LANE result##_parts[lane][id] = result[lane];                           \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
  EACH_LANE result[lane] = result##_parts[lane][id - member * MEMBER_STRIDE];
#else
#define COMBINE_TEAM(result, type)
#endif

#define REDUCE(result, type, identity)                                               \
  EACH_LANE result[lane] = identity;                                                 \
  for (int block = 0; block < steps; block += BLOCK) {                               \
    type partial[LANES];                                                             \
    EACH_LANE partial[lane] = identity;                                              \
    UNROLL_STEPS for (int step = block + member; step < min(block + BLOCK, steps); step += TEAM) { \
      type term[LANES];                                                              \
      NAME(term_##result)(ARGS, row, step, RESULTS, START(term));                    \
      EACH_LANE NAME(combine_##result)(ARGS, &partial[lane], term[lane]);            \
    }                                                                                \
    EACH_LANE NAME(combine_##result)(ARGS, &result[lane], partial[lane]);            \
  }                                                                                  \
  COMBINE_TEAM(result, type)

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  const int id = ITEM_ID;
  const int member = id / MEMBER_STRIDE % TEAM;
  const int own_row = group * TEAMS + (MEMBERS_ADJACENT ? id / TEAM : id % TEAMS);
  const int row = min(own_row, ROWS - 1);  // Spare teams still have to reach the barriers.
  int steps = STEPS;
#if COUNTS_STEPS
  NAME(count_steps)(ARGS, row, &steps);
#endif
  local uchar* spare = (local uchar*)scratch;
  FIRST_TYPE first[LANES];
  SECOND_TYPE second[LANES];
  REDUCE(first, FIRST_TYPE, FIRST_IDENTITY)
#if PHASES > 1
  REDUCE(second, SECOND_TYPE, SECOND_IDENTITY)
#endif
  if (own_row < ROWS) {
    for (int step = member; step < (STORES_EACH_STEP ? STEPS : 1); step += TEAM) {
      NAME(store)(ARGS, row, step, RESULTS);
    }
  }
}
