// A chain is one launch that holds the work-groups of many, its links, one after another. Each
// work-group finds its link in a table, waits until all those of earlier links have counted
// themselves done, and does its task. It waits only for lower numbers, and NVIDIA's GPUs start
// work-groups in order and keep them running, so it does not matter how many fit at once.
// runtime/plan/chain_table.h has the table's layout.
#define BEGIN_CHAIN()                                                             \
  uint in_trip = get_group_id(0);                                                 \
  if (in_trip >= table.words[1]) in_trip %= table.words[1];                       \
  uint link = 0;                                                                  \
  for (uint span = table.words[0]; span > 1; span -= span / 2) {                  \
    if (in_trip >= table.words[3 + 2 * (link + span / 2)]) link += span / 2;      \
  }                                                                               \
  const uint group = in_trip - table.words[3 + 2 * link];                         \
  const uint row = table.words[4 + 2 * link];                                     \
  const uint size = table.words[row];                                             \
  LEAVE_IF_SPARE(size);                                                           \
  const uint item = get_local_id(0) < size ? group * size + get_local_id(0) : INT_MAX
#define WORD_OF_LINK(index) table.words[row + 1 + (index)]
#define AWAIT_EARLIER_LINKS() await_count(counter, get_group_id(0) - group)
// The last work-group leaves the counter at 0 again.
#define END_CHAIN() count_done(counter, table.words[2] - 1)

#if IS_NVIDIA

// Barriers do not wait for warps that have ended.
#define LEAVE_IF_SPARE(size) \
  if (get_local_id(0) >= size) return

INLINE void await_count(global uint* counter, uint wanted) {
  if (get_local_id(0) == 0 && wanted > 0) {
    ROLLED for (uint polls = 0;; ++polls) {
      uint seen;
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
      if (seen >= wanted) break;
      if (polls == 1 << 26) asm volatile("trap;");  // After ten seconds or more, the launch fails.
    }
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
}

INLINE void count_done(global uint* counter, uint last) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    asm volatile("red.release.gpu.global.inc.u32 [%0], %1;" ::"l"(counter), "r"(last) : "memory");
  }
}

#else

// Stand-ins for tests on a CPU. All work-items must reach a barrier, so spare ones repeat others' work.
#define LEAVE_IF_SPARE(size)

INLINE void await_count(volatile global uint* counter, uint wanted) {
  for (uint polls = 0; *counter < wanted && polls < UINT_MAX; ++polls) {}
  barrier(CLK_GLOBAL_MEM_FENCE);
}

static __attribute__((noinline)) void count_once(volatile global uint* counter, uint last, uint id) {
  if (id == 0 && atomic_inc(counter) == last) atomic_xchg(counter, 0);
}

INLINE void count_done(global uint* counter, uint last) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  count_once(counter, last, get_local_id(0));
}

#endif
