// One node's story.
#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/common/usage.h"
#include "driver/report/render.h"
#include "driver/report/wording.h"

namespace foldc::report {
namespace {

constexpr int kListedValues = 16;
constexpr size_t kListedNames = 8;

void AddLine(std::string_view label, std::string_view content, std::string& text) {
  absl::StrAppendFormat(&text, "  %-12s %s\n", label, content);
}

template <typename Indexes>
void AddValues(std::string_view label, const Indexes& indexes, const GraphInfo& graph,
               std::string& text) {
  for (int i = 0; i < std::min(indexes.size(), kListedValues); ++i) {
    if (indexes[i] < 0) continue;
    const ValueInfo& value = graph.values(indexes[i]);
    AddLine(label,
            absl::StrCat("\"", value.name(), "\" ", value.type(), value.has_preview() ? " = " : "",
                         value.preview()),
            text);
  }
  if (indexes.size() > kListedValues) {
    AddLine("", absl::StrCat("and ", indexes.size() - kListedValues, " more"), text);
  }
}

void AddKernel(const Report& report, const NodeInfo& node, int index, std::string& text) {
  const StepInfo& step = report.plan().steps(index);
  const std::string time =
      step.has_microseconds() ? absl::StrFormat(", %.1f us", step.microseconds()) : "";
  AddLine("kernel", absl::StrCat("step ", index, ": ", step.label(), time), text);
  size_t others = 0;
  for (const int origin : step.origins()) {
    const NodeInfo& other = report.before().nodes(origin);
    if (&other == &node || ++others > kListedNames) continue;
    AddLine("fused with", absl::StrCat(other.op(), " \"", other.name(), "\""), text);
  }
  if (others > kListedNames)
    AddLine("", absl::StrCat("and ", others - kListedNames, " more"), text);
}

std::string NodeText(const Report& report, const NodeInfo& node) {
  std::string text = absl::StrCat(node.op(), " \"", node.name(), "\"\n  ", node.story(), "\n");
  for (const RemarkInfo& remark : node.remarks()) {
    AddLine("declined", absl::StrCat(remark.pass(), ": ", remark.reason()), text);
    if (!remark.remedy().empty()) AddLine("remedy", remark.remedy(), text);
  }
  for (const std::string& attribute : node.attributes()) AddLine("attribute", attribute, text);
  AddValues("input", node.inputs(), report.before(), text);
  AddValues("output", node.outputs(), report.before(), text);
  AddValues("folded into", node.folded_into(), report.after(), text);
  for (const int step : node.steps()) AddKernel(report, node, step, text);
  if (node.concat_removed()) {
    AddLine("concat", "copies nothing when the model runs", text);
  } else if (report.has_plan() && node.steps().empty() && !node.became().empty()) {
    AddLine("kernel", "none is needed", text);
  }
  return text;
}

absl::Status NoSuchNode(const GraphInfo& graph, const std::string& name) {
  std::vector<std::string> similar;
  for (const NodeInfo& node : graph.nodes()) {
    if (similar.size() < kListedNames &&
        (absl::StrContainsIgnoreCase(node.name(), name) || node.op() == name)) {
      similar.push_back(absl::StrCat("\"", node.name(), "\""));
    }
  }
  return WithRemedy(BadUsage("no node has the name \"", name, "\", or an output of that name"),
                    similar.empty() ? "search the names in the report of --format html"
                                    : absl::StrCat("try ", absl::StrJoin(similar, ", ")));
}

}  // namespace

absl::StatusOr<std::string> RenderExplanation(const Report& report, std::string_view name) {
  const GraphInfo& before = report.before();
  const std::string wanted = Printable(name);
  const auto is_wanted = [&](int value) {
    return value >= 0 && before.values(value).name() == wanted;
  };
  std::vector<std::string> stories;
  for (const NodeInfo& node : before.nodes()) {
    if (node.name() == wanted || absl::c_any_of(node.outputs(), is_wanted)) {
      stories.push_back(NodeText(report, node));
    }
  }
  if (stories.empty()) return NoSuchNode(before, wanted);
  return absl::StrJoin(stories, "\n");
}

}  // namespace foldc::report
