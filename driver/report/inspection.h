// What happened to each node of a model, and why not more.
#ifndef FOLDC_DRIVER_REPORT_INSPECTION_H_
#define FOLDC_DRIVER_REPORT_INSPECTION_H_

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "codegen/codegen.h"
#include "compiler/ir/model.h"
#include "passes/optimize.h"
#include "passes/precision/plan.h"
#include "runtime/plan/plan.h"

namespace foldc {
namespace report {
class Report;

enum class Format : uint8_t { kText, kJson, kDot, kHtml };

// From "json" or ".json"; nothing for a word that names no format.
std::optional<Format> FormatNamed(std::string_view name);

struct Timings {
  std::string device;
  std::vector<double> step_seconds;
};

}  // namespace report

class Inspection {
 public:
  // Optimises copies of `loaded`: one as `options` say, and others to measure what would help.
  static absl::StatusOr<Inspection> Of(const Model& loaded, const OptimizeOptions& options);

  Inspection(Inspection&&) noexcept;
  Inspection& operator=(Inspection&&) noexcept;
  ~Inspection();

  // At most one of these, once. The plan, whose first schedule is described, must be of the same
  // loaded model.
  void AddPlan(const CompiledModel& compiled, const report::Timings& timings = {});
  void AddPlanProblem(const absl::Status& problem);
  void AddPrecision(const PrecisionAccount& account);

  absl::StatusOr<std::string> Render(report::Format format) const;
  // The story of the nodes that have this name, or define a value of this name.
  absl::StatusOr<std::string> Explain(std::string_view name) const;

 private:
  Inspection();

  std::unique_ptr<report::Report> report_;
};

}  // namespace foldc

#endif  // FOLDC_DRIVER_REPORT_INSPECTION_H_
