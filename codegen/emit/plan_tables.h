#ifndef FOLDC_CODEGEN_EMIT_PLAN_TABLES_H_
#define FOLDC_CODEGEN_EMIT_PLAN_TABLES_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/tuning/kit.h"

namespace foldc {

// What runtime::ReadPlan reads. The strings are views of the plan's.
struct PlanTables {
  std::vector<int64_t> numbers;
  std::vector<std::string_view> strings;
  size_t kit_start = 0;  // Among the numbers.
};

// `kit` may be null.
PlanTables TablesOf(const runtime::Plan& plan, const runtime::TuningKit* kit = nullptr);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_EMIT_PLAN_TABLES_H_
