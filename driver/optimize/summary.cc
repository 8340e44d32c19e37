#include "driver/optimize/summary.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "compiler/base/status.h"
#include "compiler/ir/qualified_name.h"
#include "driver/common/table.h"

namespace foldc {
namespace {

struct Counts {
  int64_t before = 0;
  int64_t after = 0;
};

// The Identity nodes that saving adds: for outputs that are inputs, outer values or repeats.
int64_t CountAliases(const Graph& graph) {
  int64_t count = 0;
  absl::flat_hash_set<const Value*> seen;
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const Value& value = *graph.outputs()[i];
    const bool is_echo = graph.parent() == nullptr && value.name() == graph.output_ports()[i].name;
    if (value.is_graph_input() ? !is_echo : &value.graph() != &graph || !seen.insert(&value).second)
      ++count;
  }
  return count;
}

TableRow Row(std::string_view label, const Counts& counts) {
  const std::string quoted = Quoted(label);
  const int64_t change = counts.after - counts.before;
  return {quoted.substr(1, quoted.size() - 2), absl::StrCat(counts.before),
          absl::StrCat(counts.after), change == 0 ? "" : absl::StrFormat("%+d", change)};
}

}  // namespace

std::string BeforeAndAfterTable(const Model& model, int64_t bytes_after) {
  std::map<std::string, Counts> ops;
  for (const Origin& origin : model.origins) ++ops[origin.op].before;
  int64_t aliases = CountAliases(*model.graph);
  ForEachNode(*model.graph, [&](const Node& node) {
    const OpName& op = node.op();
    ++ops[QualifiedName(op)].after;
    for (const Subgraph& subgraph : node.subgraphs()) aliases += CountAliases(*subgraph.graph);
  });
  if (aliases > 0) ops["Identity"].after += aliases;

  std::vector<TableRow> rows = {{"operator", "before", "after", "change"}};
  Counts total;
  for (const auto& [op, counts] : ops) {
    rows.push_back(Row(op, counts));
    total.before += counts.before;
    total.after += counts.after;
  }
  rows.push_back(Row("all nodes", total));
  const double ratio = static_cast<double>(bytes_after) /
                       static_cast<double>(std::max<int64_t>(model.file_bytes, 1));
  rows.push_back({"size", ByteSizeText(model.file_bytes), ByteSizeText(bytes_after),
                  absl::StrFormat("%+.1f%%", 100 * (ratio - 1))});
  return TableText(rows, "lrrr");
}

std::string PassTable(const Journal& journal) {
  std::vector<TableRow> rows = {{"pass", "changes", "ms"}};
  for (const PassStatistics& pass : journal.passes) {
    if (pass.changes > 0)
      rows.push_back(
          {pass.name, absl::StrCat(pass.changes), absl::StrFormat("%.1f", pass.seconds * 1e3)});
  }
  return TableText(rows, "lrr");
}

std::optional<std::string> UnfoldedNote(const Model& model, const Journal& journal) {
  int64_t count = 0;
  const auto is_by_fold = [](const Remark& remark) { return remark.pass == "fold"; };
  ForEachNode(*model.graph, [&](const Node& node) {
    if (!node.origins.empty() &&
        std::ranges::any_of(journal.fates[node.origins[0]].remarks, is_by_fold))
      ++count;
  });
  if (count == 0) return std::nullopt;
  return absl::StrCat(count, " node(s) with constant inputs are not folded",
                      journal.over_budget > 0 ? "; --size-threshold lets the file grow" : "",
                      "; foldc inspect says why");
}

std::optional<std::string> OverridableNote(const Graph& graph) {
  absl::flat_hash_set<const Value*> fixed;
  int64_t bytes = 0;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    if (const std::optional<Tensor>& fallback = graph.input_ports()[i].default_value) {
      fixed.insert(graph.inputs()[i]);
      bytes += static_cast<int64_t>(fallback->byte_size());
    }
  }
  const size_t count = fixed.size();
  if (count == 0) return std::nullopt;
  int64_t readers = 0;
  int64_t foldable = 0;
  const auto is_fixed = [&](const Value* value) { return fixed.contains(value); };
  ForEachNode(graph, [&](const Node& node) {
    if (std::ranges::none_of(node.inputs(), is_fixed)) return;
    const bool would_fold = std::ranges::all_of(node.inputs(), [&](const Value* value) {
      return value == nullptr || value->constant() != nullptr || is_fixed(value);
    });
    ++(would_fold ? foldable : readers);
    for (const Value* output : node.outputs()) {
      if (would_fold && output != nullptr) fixed.insert(output);
    }
  });
  return absl::StrCat(count, " initializer(s), ", ByteSizeText(bytes),
                      ", are also inputs and may be overridden, which keeps ", foldable,
                      " node(s) from folding and ", readers,
                      " from being rewritten; --freeze-initializers makes them constants");
}

std::string QuantizedNote(absl::Span<const QuantizedWeight> weights) {
  if (weights.empty())
    return "--quantize-weights has no effect: no constant is a large float weight";
  const QuantizedWeight& worst =
      *std::ranges::max_element(weights, {}, &QuantizedWeight::relative_error);
  return absl::StrFormat(
      "%d weight(s) are quantised; the largest error, %.2g%%, is that of %s; --report lists each",
      weights.size(), 100 * worst.relative_error, Quoted(worst.name));
}

}  // namespace foldc
