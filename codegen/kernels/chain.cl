// A chain is one launch that does the work of many, its links. The work-groups of a link are dealt
// into turns, at most one for each compute unit. The chain's own work-groups draw turns in order
// from a counter. Each waits until all turns of earlier links have been counted done, runs the
// work-groups of its turn side by side, and draws again. It waits only for turns that running
// work-groups hold, so it does not matter how many of those start, or in which order.
// runtime/plan/chain_table.h has the layout of the table and the counters.
#define ALL_TURNS table.words[2]
#define DRAW_TURN() (get_local_id(0) == 0 ? count_up(counters, ALL_TURNS + get_num_groups(0) - 1) : 0)
#define BEGIN_TURNS()                                                             \
  local uint drawn;                                                               \
  uint next = DRAW_TURN();                                                        \
  if (get_local_id(0) == 0) drawn = next;                                         \
  barrier(CLK_LOCAL_MEM_FENCE);                                                   \
  ROLLED for (uint turn = drawn; turn < ALL_TURNS; turn = drawn) {                \
    const uint in_trip = turn < table.words[1] ? turn : turn % table.words[1];    \
    uint link = 0;                                                                \
    for (uint span = table.words[0]; span > 1; span -= span / 2) {                \
      if (in_trip >= table.words[3 + 2 * (link + span / 2)]) link += span / 2;    \
    }                                                                             \
    const uint in_link = in_trip - table.words[3 + 2 * link];                     \
    const uint row = table.words[4 + 2 * link];                                   \
    const uint first_group = in_link * table.words[row];                          \
    const uint end_group = min(first_group + table.words[row], table.words[row + 1]);
#define WORD_OF_LINK(index) table.words[row + 2 + (index)]
// The next turn is drawn early, so that its number has arrived when it is wanted.
#define AWAIT_EARLIER_LINKS()                     \
  await_count(counters + 64, turn - in_link);     \
  barrier(CLK_GLOBAL_MEM_FENCE);                  \
  next = DRAW_TURN()
#define END_TURNS()                               \
    if (get_local_id(0) == 0) drawn = next;       \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \
    count_done(counters + 64, ALL_TURNS - 1);     \
  }

// Work-group number `part` of `at_once` takes every `at_once`-th of the turn.
#define EACH_GROUP(size, at_once) \
  ROLLED for (uint part = part_of_chain(size), group = first_group + part; part < (at_once) && group < end_group; group += (at_once))
#define ITEM_OF_GROUP(size) (group * (size) + item_of_chain() % (size))

#if IS_NVIDIA

#define EACH_COOPERATING_GROUP EACH_GROUP
#define COOPERATING_ITEM ITEM_OF_GROUP

// Opaque, or the compiler works out every link's addresses before the first turn, and spills them.
INLINE uint item_of_chain(void) {
  uint item;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(item));
  return item;
}

// The shuffle tells the compiler that a warp agrees on it.
INLINE uint part_of_chain(uint size) {
  uint part = item_of_chain() / size;
  asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(part));
  return part;
}

// For the `size` work-items of one of a link's work-groups.
INLINE void barrier_of_part(uint size) {
  asm volatile("bar.sync %0, %1;" ::"r"(1 + item_of_chain() / size), "r"(size) : "memory");
}

// Returns the counter, which goes from `last` to 0: so each launch leaves it as it found it.
INLINE uint count_up(global uint* counter, uint last) {
  uint before;
  asm volatile("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(before) : "l"(counter), "r"(last));
  return before;
}

INLINE void await_count(global uint* counter, uint wanted) {
  if (get_local_id(0) != 0 || wanted == 0) return;
  ROLLED for (uint polls = 0;; ++polls) {
    uint seen;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    if (seen >= wanted) break;
    if (polls == 1 << 26) asm volatile("trap;");  // After ten seconds or more, the launch fails.
  }
}

INLINE void count_done(global uint* counter, uint last) {
  if (get_local_id(0) != 32) return;  // Not of the warp that waits next.
  asm volatile("red.release.gpu.global.inc.u32 [%0], %1;" ::"l"(counter), "r"(last) : "memory");
}

// While a turn waits, the start of its share of the link's weights moves to the cache.
#define MOST_PREFETCHED (128u << 10)
#define PREFETCH(memory, offset, bytes) {                                                          \
  const uint share = (bytes) / table.words[row + 1];                                               \
  const uint count = min(share * (end_group - first_group), MOST_PREFETCHED);                      \
  ROLLED for (uint at = get_local_id(0) * 128; at < count; at += get_local_size(0) * 128) {        \
    asm volatile("prefetch.global.L2 [%0];" ::"l"((memory) + (offset) + (share * first_group + at))); \
  } }

#else

// Stand-ins for tests on a CPU. All work-items must reach a barrier, so those beyond the first
// work-group repeat its work.
#define EACH_COOPERATING_GROUP(size, at_once) \
  ROLLED for (uint part = 0, group = first_group; group < end_group; ++group)
#define COOPERATING_ITEM(size) (get_local_id(0) < (size) ? ITEM_OF_GROUP(size) : INT_MAX)
#define PREFETCH(memory, offset, bytes)

INLINE uint item_of_chain(void) { return get_local_id(0); }
INLINE uint part_of_chain(uint size) { return get_local_id(0) / size; }
INLINE void barrier_of_part(uint size) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

INLINE uint count_up(volatile global uint* counter, uint last) {
  const uint before = atomic_inc(counter);
  if (before == last) atomic_xchg(counter, 0);
  return before;
}

INLINE void await_count(volatile global uint* counter, uint wanted) {
  for (uint polls = 0; get_local_id(0) == 0 && *counter < wanted && polls < UINT_MAX; ++polls) {}
}

INLINE void count_done(global uint* counter, uint last) {
  if (get_local_id(0) == 0) count_up(counter, last);
}

#endif
