// Both graphs side by side for Graphviz. Constants are left out.
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "driver/report/render.h"

namespace foldc::report {
namespace {

// Graphviz reads backslash escapes and HTML entities even in plain labels.
std::string Label(std::string_view first_line, std::string_view second_line) {
  static constexpr size_t kLongestLine = 200;  // It also refuses long strings.
  const auto escaped = [](std::string_view line) {
    size_t end = std::min(line.size(), kLongestLine);
    while (end < line.size() && (line[end] & 0xc0) == 0x80) ++end;
    return absl::StrReplaceAll(line.substr(0, end),
                               {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
  };
  return absl::StrCat("label=\"", escaped(first_line), "\\n", escaped(second_line), "\"");
}

std::string_view Colour(const NodeInfo& node) {
  if (node.concat_removed()) return "#e9d5ff";
  if (node.fate() == "folded") return "#bbf7d0";
  if (node.fate() == "rewritten") return "#bfdbfe";
  if (node.fate() == "removed") return "#e5e7eb";
  return node.remarks().empty() ? "#ffffff" : "#fde68a";
}

class DotWriter {
 public:
  DotWriter(const GraphInfo& graph, std::string_view id)
      : graph_(graph), id_(id), producers_(graph.values_size()) {}

  std::string Write() && {
    absl::StrAppend(&text_, "  subgraph cluster_", id_, " {\n    label=\"", id_, "\";\n");
    for (int i = 0; i < graph_.inputs_size(); ++i) {
      const PortInfo& port = graph_.inputs(i);
      if (!port.has_default()) producers_[port.value()] = AddPort(port, "_in", i);
    }
    for (int i = 0; i < graph_.nodes_size(); ++i) AddNode(i);
    for (int i = 0; i < graph_.nodes_size(); ++i) {
      for (const int value : graph_.nodes(i).inputs()) AddEdge(value, NodeId(i));
      for (const int value : graph_.nodes(i).subgraph_outputs()) AddEdge(value, NodeId(i));
    }
    for (int i = 0; i < graph_.outputs_size(); ++i) {
      AddEdge(graph_.outputs(i).value(), AddPort(graph_.outputs(i), "_out", i));
    }
    AddFusedGroups();
    return text_ + "  }\n";
  }

 private:
  std::string NodeId(int index) const { return absl::StrCat(id_, "_", index); }

  std::string AddPort(const PortInfo& port, std::string_view side, int index) {
    std::string id = absl::StrCat(id_, side, index);
    absl::StrAppend(&text_, "    ", id, " [shape=ellipse, ",
                    Label(port.name(), graph_.values(port.value()).type()), "];\n");
    return id;
  }

  void AddNode(int index) {
    const NodeInfo& node = graph_.nodes(index);
    if (node.op() == "Constant" && node.outputs().empty()) return;
    absl::StrAppendFormat(&text_, "    %s [%s, fillcolor=\"%s\"];\n", NodeId(index),
                          Label(node.op(), node.name()), Colour(node));
    for (const int value : node.outputs()) {
      if (value >= 0) producers_[value] = NodeId(index);
    }
    if (!node.has_fate() && !node.steps().empty()) fused_[node.steps(0)].push_back(index);
  }

  void AddEdge(int value, std::string_view reader) {
    if (value < 0 || producers_[value].empty()) return;
    absl::StrAppend(&text_, "    ", producers_[value], " -> ", reader, ";\n");
  }

  void AddFusedGroups() {
    for (const auto& [step, nodes] : fused_) {
      if (nodes.size() < 2) continue;
      absl::StrAppend(&text_, "    subgraph cluster_step", step, " { label=\"step ", step,
                      "\"; style=dashed;");
      for (const int node : nodes) absl::StrAppend(&text_, " ", NodeId(node), ";");
      text_ += " }\n";
    }
  }

  const GraphInfo& graph_;
  std::string_view id_;
  std::vector<std::string> producers_;
  std::map<int, std::vector<int>> fused_;
  std::string text_;
};

}  // namespace

std::string RenderDot(const Report& report) {
  return absl::StrCat(
      "digraph model {\n  node [shape=box, style=\"rounded,filled\", fillcolor=white];\n",
      DotWriter(report.before(), "before").Write(), DotWriter(report.after(), "after").Write(),
      "}\n");
}

}  // namespace foldc::report
