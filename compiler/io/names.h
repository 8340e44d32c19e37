#ifndef FOLDC_COMPILER_IO_NAMES_H_
#define FOLDC_COMPILER_IO_NAMES_H_

#include <deque>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "compiler/ir/graph.h"

namespace foldc {

// Hands out names that it has not handed out before. Hints must outlive it.
class NamePool {
 public:
  // `hint` itself if it is free, else with a number.
  std::string_view Take(std::string_view hint);
  void Reserve(size_t count) { next_suffix_.reserve(count); }

 private:
  absl::flat_hash_map<std::string_view, int> next_suffix_;
  std::deque<std::string> invented_;
};

// The names under which a graph's values are saved, unique across its subgraphs too. The main
// graph's ports keep theirs; other values keep their hints where they can.
class ValueNames {
 public:
  explicit ValueNames(const Graph& main);

  // Empty for null.
  std::string_view Of(const Value* value) const;
  // If it is not the name of the value that is output, an Identity has to define it.
  std::string_view OfOutput(const Graph& graph, int index) const {
    return outputs_.at(&graph)[index];
  }

 private:
  void NameGraph(const Graph& graph);
  void NameOutputs(const Graph& graph);
  void Name(const Value* value);

  NamePool pool_;
  absl::flat_hash_map<const Value*, std::string_view> names_;
  absl::flat_hash_map<const Graph*, std::vector<std::string_view>> outputs_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_NAMES_H_
