#include "codegen/select/ranking.h"

#include <cmath>

namespace foldc {

int64_t GroupsPerUnit(const GroupLoad& load, const Target& target) {
  const CostModel& cost = target.cost;
  const int64_t unit_local_bytes = std::max<int64_t>(target.local_memory_bytes, 64 << 10) + 1024;
  const int64_t fit =
      std::min({cost.unit_registers / (std::min<int64_t>(load.registers, 255) * load.threads),
                unit_local_bytes / (load.local_bytes + 1024), cost.unit_items / load.threads});
  return std::max<int64_t>(fit, 1);
}

double EstimateCycles(const GroupLoad& load, const Target& target) {
  const int64_t per_unit = CeilDiv(load.groups, target.compute_units);
  const int64_t resident =
      std::clamp<int64_t>(GroupsPerUnit(load, target), 1, std::max<int64_t>(per_unit, 1));
  const auto steps = static_cast<double>(load.steps);
  const double busy = (steps * load.step_busy) + load.ends_busy;
  const double alone =
      (steps * std::max(load.step_latency, load.step_busy)) + load.ends_latency + load.ends_busy;
  // Groups that are resident together hide each other's waits, but never perfectly.
  const double throughput = static_cast<double>(per_unit) * busy;
  const double latency = static_cast<double>(CeilDiv(per_unit, resident)) * alone;
  return std::hypot(throughput, latency);
}

}  // namespace foldc
