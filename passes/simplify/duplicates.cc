#include <algorithm>
#include <bit>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "folding_kernels/evaluator.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

// The last node that was seen with each hash. It may have changed or gone since.
struct SeenNodes {
  absl::flat_hash_map<size_t, Node*> by_hash;
};

template <typename T>
size_t HashOfContent(const T& content) {
  return absl::HashOf(content);
}
size_t HashOfContent(const OpaqueAttribute& content) { return absl::HashOf(content.proto); }
size_t HashOfContent(const Tensor& content) {
  constexpr size_t kSampleBytes = 256;
  return absl::HashOf(content.shape(), content.bytes().view().substr(0, kSampleBytes));
}

template <typename T>
bool SameContent(const T& a, const T& b) {
  return a == b;
}
bool SameContent(float a, float b) {
  return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}
bool SameContent(const OpaqueAttribute& a, const OpaqueAttribute& b) { return a.proto == b.proto; }
bool SameContent(const Tensor& a, const Tensor& b) { return a.IsIdenticalTo(b); }

bool SameAttributes(const Attributes& a, const Attributes& b) {
  const auto is_in_b = [&](const Attribute& attribute) {
    return std::visit(
        [&]<typename T>(const T& content) {
          const T* other = b.Find<T>(attribute.name);
          return other != nullptr && SameContent(content, *other);
        },
        attribute.content);
  };
  return a.list().size() == b.list().size() && std::ranges::all_of(a.list(), is_in_b);
}

bool Commutes(const Node& node) {
  return node.num_inputs() == 2 && IsAnyOf(node, "Add Mul And Or Xor Equal") &&
         node.output()->dtype() != DType::kString;
}

size_t HashOf(const Node& node) {
  size_t hash = absl::HashOf(&node.graph(), node.op().type, node.num_outputs());
  hash += Commutes(node) ? absl::HashOf(node.input(0)) + absl::HashOf(node.input(1))
                         : absl::HashOf(node.inputs());
  for (const Attribute& attribute : node.attributes().list()) {
    const auto hash_content = [](const auto& content) { return HashOfContent(content); };
    hash += absl::HashOf(attribute.name, std::visit(hash_content, attribute.content));
  }
  return hash;
}

bool AreTwins(const Node& a, const Node& b) {
  const auto is_omitted = [](const Value* output) { return output == nullptr; };
  return &a.graph() == &b.graph() && a.op().type == b.op().type && a.op().domain == b.op().domain &&
         std::ranges::equal(a.outputs(), b.outputs(), {}, is_omitted, is_omitted) &&
         (a.inputs() == b.inputs() ||
          (Commutes(a) && a.input(0) == b.input(1) && a.input(1) == b.input(0))) &&
         SameAttributes(a.attributes(), b.attributes());
}

// An operator of another domain may have state. Runtimes match a quantised operator together with
// Quantize and Dequantize nodes of its own.
bool MayMerge(const Node& node) {
  return (node.op().domain.empty() || node.op().domain == "ai.onnx.ml") &&
         node.subgraphs().empty() && !IsRandom(node) && !node.Is("QuantizeLinear") &&
         !node.Is("DequantizeLinear");
}

}  // namespace

bool MergeDuplicateConstants(Node& node, Rewriter& rewriter) {
  bool changed = false;
  for (int i = 0; i < node.num_inputs(); ++i) {
    Value* input = node.input(i);
    if (input == nullptr || input->constant() == nullptr) continue;
    if (Value* first = rewriter.FirstIdentical(input); first != input) {
      rewriter.SetInput(node, i, first);
      changed = true;
    }
  }
  return changed;
}

bool MergeDuplicateNodes(Node& node, Rewriter& rewriter) {
  if (!MayMerge(node)) return false;
  Node*& seen = rewriter.State<SeenNodes>().by_hash[HashOf(node)];
  if (seen == nullptr || seen == &node || seen->is_erased() || !AreTwins(*seen, node)) {
    seen = &node;
    return false;
  }
  Node* later = &node;
  if (node.IsBefore(*seen)) std::swap(later, seen);
  const Node& earlier = *seen;
  for (int i = 0; i < later->num_outputs(); ++i) {
    if (later->output(i) != nullptr) rewriter.Replace(later->output(i), earlier.output(i));
  }
  return true;
}

}  // namespace foldc
