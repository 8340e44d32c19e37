#include "compiler/io/census.h"

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "compiler/base/limits.h"
#include "compiler/onnx/fields.h"
#include "compiler/onnx/wire.h"

namespace foldc {
namespace {

void CountGraph(std::string_view graph, int depth, Census& census);

void CountSubgraphs(std::string_view attribute, int depth, Census& census) {
  for (WireReader reader(attribute); reader.Next();) {
    if (reader.number() == AttributeField::kGraph || reader.number() == AttributeField::kGraphs) {
      CountGraph(reader.Text(), depth + 1, census);
    }
  }
}

void CountNode(std::string_view node, int depth, Census& census) {
  ++census.nodes;
  for (WireReader reader(node); reader.Next();) {
    if (reader.number() == NodeField::kOutput && !reader.Text().empty()) ++census.values;
    if (reader.number() == NodeField::kAttribute) CountSubgraphs(reader.Text(), depth, census);
  }
}

void CountGraph(std::string_view graph, int depth, Census& census) {
  if (depth > kMaxNesting) return;
  std::vector<std::string_view> names;
  for (WireReader reader(graph); reader.Next() && std::ssize(names) <= 2 * kMaxValues;) {
    if (reader.number() == GraphField::kNode) CountNode(reader.Text(), depth, census);
    if (reader.number() == GraphField::kInput) {
      names.push_back(TextField(reader.Text(), ValueInfoField::kName));
    }
    if (reader.number() == GraphField::kInitializer) {
      names.push_back(TextField(reader.Text(), TensorField::kName));
    }
    if (reader.number() == GraphField::kSparseInitializer) ++census.values;
  }
  // An input may be an initializer too.
  census.values += std::ssize(absl::flat_hash_set<std::string_view>(names.begin(), names.end()));
}

}  // namespace

Census TakeCensus(std::string_view graph) {
  Census census;
  CountGraph(graph, 0, census);
  return census;
}

}  // namespace foldc
