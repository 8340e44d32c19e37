// Elementwise operators, data movement and small windows. Each of ITEMS work-items computes one
// tile; REST more compute the single elements that fill no vector.
ITEM_TASK void NAME(task)(TASK_PARAMS, const int item) {
  if (item < ITEMS) NAME(compute)(ARGS, item);
#if HAS_REST
  if (item >= ITEMS && item < ITEMS + REST) NAME(compute_rest)(ARGS, item - ITEMS);
#endif
}
