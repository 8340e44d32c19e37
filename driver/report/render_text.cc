#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "driver/common/table.h"
#include "driver/report/render.h"
#include "driver/report/wording.h"

namespace foldc::report {
namespace {

constexpr int kListedPorts = 20;
constexpr int kListedBlockers = 10;
constexpr size_t kListedSteps = 10;

template <typename Ports>
std::string PortsText(std::string_view title, const Ports& ports, const GraphInfo& graph) {
  std::string text = absl::StrCat("\n", title, "\n");
  int required = 0;
  for (const PortInfo& port : ports) {
    if (port.has_default() || ++required > kListedPorts) continue;
    absl::StrAppend(&text, "  ", port.name(), "  ", graph.values(port.value()).type(), "\n");
  }
  if (required > kListedPorts) absl::StrAppend(&text, "  and ", required - kListedPorts, " more\n");
  if (required < ports.size()) {
    absl::StrAppend(&text, "  and ", ports.size() - required, " with a default value\n");
  }
  return text;
}

std::string OperatorsText(const GraphInfo& before, const GraphInfo& after) {
  std::map<std::string, std::pair<int, int>> counts;
  for (const auto& [op, count] : before.operators()) counts[op].first = count;
  for (const auto& [op, count] : after.operators()) counts[op].second = count;
  std::vector<TableRow> rows{{"Operator", "Before", "After"}};
  for (const auto& [op, count] : counts) {
    rows.push_back({op, absl::StrCat(count.first), absl::StrCat(count.second)});
  }
  rows.push_back(
      {"All nodes", absl::StrCat(before.node_count()), absl::StrCat(after.node_count())});
  rows.push_back(
      {"Constants", ByteSizeText(before.constant_bytes()), ByteSizeText(after.constant_bytes())});
  return "\n" + TableText(rows, "lrr");
}

std::string PassesText(const Report& report) {
  std::vector<TableRow> rows{{"Pass", "Changes", "Time"}};
  const auto add = [&](std::string name, int64_t changes, double seconds) {
    rows.push_back(
        {std::move(name), absl::StrCat(changes), absl::StrFormat("%.2f ms", seconds * 1e3)});
  };
  int idle = 0;
  double idle_seconds = 0;
  for (const PassInfo& pass : report.passes()) {
    if (pass.changes() > 0) {
      add(pass.name(), pass.changes(), pass.seconds());
    } else {
      ++idle;
      idle_seconds += pass.seconds();
    }
  }
  if (idle > 0) add(absl::StrCat("(", idle, " others)"), 0, idle_seconds);
  return "\n" + TableText(rows, "lrr");
}

std::string BlockersText(const Report& report) {
  if (report.blockers().empty()) return "\nNothing is known to block further folding.\n";
  std::string text = "\nWhat blocks further folding, by the nodes it keeps\n";
  for (int i = 0; i < std::min(report.blockers_size(), kListedBlockers); ++i) {
    const Blocker& blocker = report.blockers(i);
    const std::string gain = absl::StrCat(blocker.measured() ? "" : "~", blocker.gain());
    absl::StrAppendFormat(&text, "%7s  %s\n", gain, blocker.reason());
    if (!blocker.remedy().empty())
      absl::StrAppend(&text, "         remedy: ", blocker.remedy(), "\n");
  }
  if (report.blockers_size() > kListedBlockers) {
    absl::StrAppend(&text, "         and ", report.blockers_size() - kListedBlockers,
                    " more, which --format json lists\n");
  }
  return text;
}

std::string SlowestStepsText(const Report& report) {
  std::vector<const StepInfo*> steps;
  for (const StepInfo& step : report.plan().steps()) steps.push_back(&step);
  std::ranges::stable_sort(steps, std::greater(), &StepInfo::microseconds);
  steps.resize(std::min(steps.size(), kListedSteps));
  std::vector<TableRow> rows{{"Time", "Kernel", "First node"}};
  for (const StepInfo* step : steps) {
    rows.push_back({absl::StrFormat("%.1f us", step->microseconds()), step->label(),
                    step->origins().empty() ? "" : report.before().nodes(step->origins(0)).name()});
  }
  return absl::StrCat("\nSlowest kernels on ", report.plan().device(), "\n",
                      TableText(rows, "rll"));
}

std::string QuantizedText(const Report& report) {
  if (report.quantized_weights().empty()) return "";
  std::vector<TableRow> rows{{"Weight", "Stored as", "Error"}};
  for (const QuantizedWeightInfo& weight : report.quantized_weights()) {
    rows.push_back(
        {weight.name(), weight.type(), absl::StrFormat("%.2f%%", 100 * weight.relative_error())});
  }
  return "\n" + TableText(rows, "llr");
}

std::string PlanText(const Report& report) {
  if (!report.plan_problem().empty()) {
    return absl::StrCat("\nNot compiled for OpenCL\n  ",
                        absl::StrReplaceAll(report.plan_problem(), {{"\n", "\n  "}}), "\n");
  }
  if (!report.has_plan()) return "";
  const PlanInfo& plan = report.plan();
  std::string text =
      absl::StrCat("\nOpenCL plan for target ", plan.target(), "\n  ",
                   Counted(plan.steps_size(), "step"), ", ", ByteSizeText(plan.weight_bytes()),
                   " of weights, ", ByteSizeText(plan.scratch_bytes()), " for activations\n");
  int concats = 0;
  int removed = 0;
  for (const NodeInfo& node : report.before().nodes()) {
    concats += static_cast<int>(node.has_concat_removed());
    removed += static_cast<int>(node.concat_removed());
  }
  if (concats > 0)
    absl::StrAppend(&text, "  concats that copy nothing: ", removed, " of ", concats, "\n");
  return plan.device().empty() ? text : text + SlowestStepsText(report);
}

std::string PrecisionText(const Report& report) {
  if (!report.has_precision()) return "";
  const PrecisionInfo& precision = report.precision();
  std::vector<TableRow> rows{{"Values", "Products", "Because of", "At"}};
  for (const KeptInfo& kept : precision.kept()) {
    rows.push_back({absl::StrCat(kept.values_size()), absl::StrCat(kept.products()), kept.reason(),
                    kept.nodes().empty() ? "" : report.before().nodes(kept.nodes(0)).name()});
  }
  return absl::StrCat("\nIn fp16, ", precision.kept_values(), " of ",
                      precision.kept_values() + precision.half_values(),
                      " float values stay fp32\n", rows.size() > 1 ? TableText(rows, "rrll") : "");
}

}  // namespace

std::string RenderText(const Report& report) {
  const GraphInfo& after = report.after();
  return absl::StrCat(
      report.model(), ": opset ", report.opset(), ", ", ByteSizeText(report.file_bytes()), "\n",
      PortsText("Inputs", after.inputs(), after), PortsText("Outputs", after.outputs(), after),
      OperatorsText(report.before(), after), PassesText(report), BlockersText(report),
      QuantizedText(report), PlanText(report), PrecisionText(report));
}

}  // namespace foldc::report
