#include "driver/report/inspection.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "compiler/base/status.h"
#include "compiler/ir/clone.h"
#include "driver/common/json.h"
#include "driver/report/describe.h"
#include "driver/report/render.h"
#include "driver/report/wording.h"

namespace foldc {
namespace {

constexpr int kReportVersion = 1;

}  // namespace

std::optional<report::Format> report::FormatNamed(std::string_view name) {
  const std::string word = absl::AsciiStrToLower(absl::StripPrefix(name, "."));
  if (word == "text" || word == "txt") return Format::kText;
  if (word == "json") return Format::kJson;
  if (word == "dot" || word == "gv") return Format::kDot;
  if (word == "html" || word == "htm") return Format::kHtml;
  return std::nullopt;
}

Inspection::Inspection() : report_(std::make_unique<report::Report>()) {}
Inspection::Inspection(Inspection&&) noexcept = default;
Inspection& Inspection::operator=(Inspection&&) noexcept = default;
Inspection::~Inspection() = default;

absl::StatusOr<Inspection> Inspection::Of(const Model& loaded, const OptimizeOptions& options) {
  OptimizeOptions timed = options;
  timed.time_passes = true;
  Model optimized = CloneModel(loaded);
  FOLDC_ASSIGN_OR_RETURN(const OptimizeResult result, Optimize(optimized, timed));
  const report::Outcome outcome{loaded, options, optimized, result.journal};

  Inspection inspection;
  report::Report& report = *inspection.report_;
  report.set_version(kReportVersion);
  if (!loaded.files.empty()) {
    report.set_model(report::Printable(std::filesystem::path(loaded.files[0]).filename().string()));
  }
  report.set_opset(loaded.OpsetOf());
  report.set_file_bytes(loaded.file_bytes);
  for (const PassStatistics& pass : result.journal.passes) {
    report::PassInfo& info = *report.add_passes();
    info.set_name(pass.name);
    info.set_changes(pass.changes);
    info.set_seconds(pass.seconds);
  }
  for (const QuantizedWeight& weight : result.quantized) {
    report::QuantizedWeightInfo& info = *report.add_quantized_weights();
    info.set_name(report::Printable(weight.name));
    info.set_type(Type::OfShape(weight.type, weight.shape).ToString());
    info.set_block(weight.block);
    info.set_relative_error(weight.relative_error);
  }
  DescribeGraphs(outcome, report);
  DescribeFates(result.journal, report);
  DescribeBlockers(outcome, report);
  return inspection;
}

void Inspection::AddPlan(const CompiledModel& compiled, const report::Timings& timings) {
  DescribePlan(compiled.plan, compiled.plan.schedules[0], timings, *report_);
  AddPrecision(compiled.precision);
  for (const StageRemark& remark : compiled.remarks) {
    for (const int32_t origin : remark.origins) {
      report::RemarkInfo& info = *report_->mutable_before()->mutable_nodes(origin)->add_remarks();
      info.set_pass(remark.pass);
      info.set_reason(remark.reason);
    }
  }
}

void Inspection::AddPrecision(const PrecisionAccount& account) {
  DescribePrecision(account, *report_);
}

void Inspection::AddPlanProblem(const absl::Status& problem) {
  report_->set_plan_problem(report::PrintableLines(FormatError(problem)));
}

absl::StatusOr<std::string> Inspection::Render(report::Format format) const {
  switch (format) {
    case report::Format::kJson:
      return ToJson(*report_);
    case report::Format::kDot:
      return RenderDot(*report_);
    case report::Format::kHtml:
      return RenderHtml(*report_);
    case report::Format::kText:
      break;
  }
  return RenderText(*report_);
}

absl::StatusOr<std::string> Inspection::Explain(std::string_view name) const {
  return RenderExplanation(*report_, name);
}

}  // namespace foldc
