#include "compiler/io/names.h"

#include "absl/strings/str_cat.h"

namespace foldc {

std::string_view NamePool::Take(std::string_view hint) {
  if (hint.empty()) hint = "v";
  if (next_suffix_.try_emplace(hint, 1).second) return hint;
  std::string name;
  do {
    name = absl::StrCat(hint, "_", next_suffix_[hint]++);
  } while (next_suffix_.contains(name));
  return Take(invented_.emplace_back(std::move(name)));
}

ValueNames::ValueNames(const Graph& main) {
  names_.reserve(main.num_nodes());
  pool_.Reserve(main.num_nodes());
  NameGraph(main);
}

std::string_view ValueNames::Of(const Value* value) const {
  return value == nullptr ? "" : names_.at(value);
}

void ValueNames::Name(const Value* value) {
  if (value == nullptr) return;
  const auto [entry, is_new] = names_.try_emplace(value);
  if (is_new) entry->second = pool_.Take(value->name());
}

void ValueNames::NameOutputs(const Graph& graph) {
  const bool is_main = graph.parent() == nullptr;
  std::vector<std::string_view>& names = outputs_[&graph];
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const Value* value = graph.outputs()[i];
    const std::string& wanted = graph.output_ports()[i].name;
    const auto named = names_.find(value);
    if (is_main && named != names_.end() && named->second == wanted) {
      names.push_back(named->second);
      continue;
    }
    names.push_back(pool_.Take(wanted));
    if (&value->graph() == &graph) names_.try_emplace(value, names.back());
  }
}

void ValueNames::NameGraph(const Graph& graph) {
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    names_[graph.inputs()[i]] = pool_.Take(graph.input_ports()[i].name);
  }
  NameOutputs(graph);
  for (const Value* constant : graph.UsedConstants()) Name(constant);
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    for (const Value* output : node->outputs()) Name(output);
  }
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    for (const Subgraph& subgraph : node->subgraphs()) NameGraph(*subgraph.graph);
  }
}

}  // namespace foldc
