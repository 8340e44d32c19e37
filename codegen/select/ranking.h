// Ranks a GEMM's variants by the target's cost model.
#ifndef FOLDC_CODEGEN_SELECT_RANKING_H_
#define FOLDC_CODEGEN_SELECT_RANKING_H_

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "codegen/select/task.h"

namespace foldc {

// All that the choice of a variant depends on.
struct GemmProblem {
  int64_t Blocks(int64_t block_m, int64_t block_n) const {
    return batches * CeilDiv(m, block_m) * CeilDiv(n, block_n);
  }

  int64_t batches = 0;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  bool gathers_a = false;
  // For each result.
  int64_t epilogue_instructions = 0;
  int64_t epilogue_bytes = 0;
  // On tensor cores.
  int64_t elements = 0;  // In a chunk.
  bool copies_a = false;
  bool expands_b = false;  // From codes of 4 bits.
};

// What one work-group of a kernel with a main loop asks of a compute unit. Times are in cycles.
struct GroupLoad {
  int64_t groups = 0;
  int64_t threads = 0;
  int64_t registers = 0;  // For each thread.
  int64_t local_bytes = 0;
  int64_t steps = 0;
  double step_busy = 0;     // How long a step occupies the unit's scarcest resource.
  double step_latency = 0;  // How long a step takes at the least, on an idle unit.
  double ends_busy = 0;     // The same two for all that comes before and after the loop.
  double ends_latency = 0;
};

// How many work-groups a compute unit holds at once; 1 or more.
int64_t GroupsPerUnit(const GroupLoad& load, const Target& target);
double EstimateCycles(const GroupLoad& load, const Target& target);

// The tuned one of `variants`, else the most promising by its LoadOf. The task
// lists the best few for tuning to try, of which few share a tile.
template <typename Variant>
Variant ChooseVariant(std::string_view key, const std::vector<Variant>& variants,
                      const GemmProblem& problem, const Selection& selection, Task& task) {
  constexpr size_t kLength = 24;
  std::vector<std::pair<double, size_t>> order;
  order.reserve(variants.size());
  for (size_t i = 0; i < variants.size(); ++i) {
    const GroupLoad load = LoadOf(variants[i], problem, selection.target.cost);
    order.emplace_back(EstimateCycles(load, selection.target), i);
  }
  std::ranges::sort(order);
  // A stored choice holds however the ranking has changed since.
  const std::string_view tuned = selection.Tuned(key);
  std::vector<Variant> best;
  std::vector<std::string> names;
  std::map<std::array<int64_t, 3>, int> alike;
  for (const auto& [cycles, index] : order) {
    const Variant& variant = variants[index];
    const bool is_promising = best.size() < kLength &&
                              ++alike[{variant.block_m, variant.block_n, variant.threads()}] <= 2;
    if (is_promising || (!tuned.empty() && variant.Name() == tuned)) {
      best.push_back(variant);
      names.push_back(variant.Name());
    }
  }
  const Variant& chosen = best[selection.Choose(key, std::move(names), task)];
  const GroupLoad load = LoadOf(chosen, problem, selection.target.cost);
  task.registers = load.registers;
  task.cycles = EstimateCycles(load, selection.target);
  return chosen;
}

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_RANKING_H_
