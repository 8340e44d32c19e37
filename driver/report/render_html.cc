// The page in page/, with the report as its data.
#include "absl/strings/str_replace.h"
#include "compiler/base/status.h"
#include "driver/common/json.h"
#include "driver/report/render.h"

namespace foldc {

std::string_view ReportPageFile(std::string_view path);  // Made by the build.

namespace report {
namespace {

constexpr int kMostNodesDrawn = 20'000;

void DropNodes(GraphInfo& graph) {
  GraphInfo ports;
  for (auto* side : {graph.mutable_inputs(), graph.mutable_outputs()}) {
    for (PortInfo& port : *side) {
      *ports.add_values() = graph.values(port.value());
      port.set_value(ports.values_size() - 1);
    }
  }
  graph.mutable_values()->Swap(ports.mutable_values());
  graph.clear_nodes();
}

// Keeps the totals, passes and blockers, and the steps without their nodes.
Report Summary(Report report) {
  DropNodes(*report.mutable_before());
  DropNodes(*report.mutable_after());
  for (Blocker& blocker : *report.mutable_blockers()) blocker.clear_nodes();
  if (report.has_precision()) {
    for (KeptInfo& kept : *report.mutable_precision()->mutable_kept()) kept.clear_nodes();
  }
  if (report.has_plan()) {
    for (StepInfo& step : *report.mutable_plan()->mutable_steps()) step.clear_origins();
  }
  return report;
}

std::string_view PageFile(std::string_view name) {
  return ReportPageFile(absl::StrCat("driver/report/page/", name));
}

}  // namespace

absl::StatusOr<std::string> RenderHtml(const Report& report) {
  const bool is_drawn =
      std::max(report.before().node_count(), report.after().node_count()) <= kMostNodesDrawn;
  FOLDC_ASSIGN_OR_RETURN(const std::string json,
                         is_drawn ? ToCompactJson(report) : ToCompactJson(Summary(report)));
  std::string script;
  for (const char* name :
       {"dom.js", "groups.js", "graph_view.js", "charts.js", "panel.js", "main.js"}) {
    script += PageFile(name);
  }
  // Replacements are not searched again, and without "<" the data cannot end its element.
  return absl::StrReplaceAll(
      PageFile("page.html"),
      {{"/*STYLE*/", PageFile("page.css")},
       {"/*DATA*/", absl::StrReplaceAll(json, {{"<", "\\u003c"}})},
       {"/*NOTICE*/", absl::StrCat("/* ", PageFile("dagre_notice.txt"), "*/")},
       {"/*LAYOUT*/", ReportPageFile("dagre.js")},
       {"/*SCRIPT*/", script}});
}

}  // namespace report
}  // namespace foldc
