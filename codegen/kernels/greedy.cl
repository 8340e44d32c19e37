// A work-group picks from the CANDIDATES of one row, best first. Each of its GROUP work-items keeps
// its own share of those that are left in every GROUP-th slot of a list, which shrinks with each
// pick. Of equal scores the first wins.
#define TAKE_IF_BETTER(other, other_score)                                                \
  if (other >= 0 && (best < 0 || other_score > best_score ||                              \
                     (other_score == best_score && other < best))) {                      \
    best = other;                                                                         \
    best_score = other_score;                                                             \
  }

INLINE void NAME(task)(TASK_PARAMS, const uint group, local uint4* scratch) {
  const int id = get_local_id(0);
  const int row = group;
  int limit;
  NAME(limit)(ARGS, row, &limit);
  int end = id;
  for (int candidate = id; candidate < CANDIDATES; candidate += GROUP) {
    int is_eligible;
    NAME(admit)(ARGS, row, candidate, &is_eligible);
    NAME(store)(ARGS, row, candidate, -1);
    if (is_eligible) {
      NAME(list)(ARGS, row, end, candidate);
      end += GROUP;
    }
  }
  int pick = -1;
  for (int turn = 0; turn < limit && (turn == 0 || pick >= 0); ++turn) {
    int best = -1;
    float best_score = 0;
    int kept = id;
    for (int slot = id; slot < end; slot += GROUP) {
      int candidate, conflict;
      float score;
      NAME(listed)(ARGS, row, slot, &candidate);
      NAME(judge)(ARGS, row, candidate, max(pick, 0), &score, &conflict);
      if (turn > 0 && (conflict || candidate == pick)) continue;
      NAME(list)(ARGS, row, kept, candidate);
      kept += GROUP;
      TAKE_IF_BETTER(candidate, score)
    }
    end = kept;
#if GROUP > 1
    // The leaders have places of their own, so two barriers a turn are enough.
    local int* bests = (local int*)scratch;
    local float* scores = (local float*)(bests + GROUP + LEADERS);
    bests[id] = best;
    scores[id] = best_score;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < LEADERS) {
      for (int i = id + LEADERS; i < GROUP; i += LEADERS) TAKE_IF_BETTER(bests[i], scores[i])
      bests[GROUP + id] = best;
      scores[GROUP + id] = best_score;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = GROUP; i < GROUP + LEADERS; ++i) TAKE_IF_BETTER(bests[i], scores[i])
#endif
    pick = best;
    if (pick >= 0 && id == turn % GROUP) NAME(store)(ARGS, row, turn, pick);
  }
}
