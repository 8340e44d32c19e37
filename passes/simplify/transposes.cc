#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "compiler/ops/movement.h"
#include "passes/simplify/build.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

bool IsIdentity(IntSpan permutation) { return std::ranges::is_sorted(permutation); }

Ints Inverse(IntSpan permutation) {
  Ints inverse(permutation.size());
  for (int i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

Value* EmitTranspose(Value* data, const Ints& permutation, Rewriter& rewriter) {
  if (IsIdentity(permutation)) return data;
  return rewriter.Emit("Transpose", {data}, {{"perm", permutation}});
}

// Connected nodes that can work in any layout. Relaying them means computing Transpose(v) in place
// of each of their values v, which moves Transposes from one side of them to the other.
class Region {
 public:
  // Grows from `seed`, over the nodes that do not come after the visited one.
  Region(Node& visited, Node* seed, Ints permutation, Rewriter& rewriter)
      : visited_(visited),
        permutation_(std::move(permutation)),
        inverse_(Inverse(permutation_)),
        rewriter_(rewriter) {
    Add(seed);
    size_t explored = 0;
    while (explored < nodes_.size()) {
      const Node& node = *nodes_[explored++];
      for (const Value* input : node.inputs()) {
        if (input != nullptr && input->rank() == rank()) Add(input->producer());
      }
      for (const Use& use : node.output()->uses()) Add(use.node);
    }
    std::ranges::sort(nodes_, [](const Node* a, const Node* b) { return a->IsBefore(*b); });
  }

  // Relays the region if that leaves fewer Transposes.
  bool RelayIfBetter() {
    if (nodes_.empty()) return false;
    int64_t added_bytes = 0;
    const std::optional<int> inputs_cost = CostAtInputs(added_bytes);
    if (!inputs_cost || *inputs_cost + CostAtOutputs() >= 0) return false;
    if (!rewriter_.Afford(added_bytes)) return false;
    for (Node* node : nodes_) Relay(*node);
    for (Node* node : nodes_) Reconnect(*node);
    return true;
  }

 private:
  // They bound the work of one visit.
  static constexpr size_t kMostNodes = 64;
  static constexpr size_t kMostEdges = 64;

  int rank() const { return static_cast<int>(permutation_.size()); }

  bool IsOurs(const Node* node) const {
    return node != nullptr && &node->graph() == &visited_.graph() && !node->is_return() &&
           !rewriter_.IsSkipped(*node);
  }

  void Add(Node* node) {
    if (nodes_.size() == kMostNodes || !IsOurs(node) || visited_.IsBefore(*node)) return;
    if (!IsElementwise(*node) && !(node->Is("Concat") && ReadConcat(*node).ok())) return;
    if (node->output()->rank() != rank() || node->output()->uses().size() > kMostEdges ||
        node->inputs().size() > kMostEdges) {
      return;
    }
    if (members_.insert(node).second) nodes_.push_back(node);
  }

  // The permutation of `node`, if it is a Transpose that may change.
  std::optional<Ints> PermutationOf(const Node* node) const {
    if (!IsOurs(node) || !node->Is("Transpose") || node->input(0)->constant() != nullptr) return {};
    const auto permutation = ReadTranspose(*node);
    if (!permutation.ok() || std::ssize(*permutation) != rank()) return std::nullopt;
    return *permutation;
  }

  static bool HasOneElement(const Value& value) {
    return value.type().dims &&
           std::ranges::all_of(*value.type().dims, [](const Dim& size) { return size.Is(1); });
  }

  bool IsReadOnlyInside(const Value& value) const {
    return value.uses().size() <= kMostEdges &&
           std::ranges::all_of(value.uses(),
                               [&](const Use& use) { return members_.contains(use.node); });
  }

  // How many more Transposes the inputs would need. Nothing if one cannot be transposed.
  std::optional<int> CostAtInputs(int64_t& added_bytes) const {
    int cost = 0;
    absl::flat_hash_set<const Value*> seen;
    for (const Node* node : nodes_) {
      for (const Value* input : node->inputs()) {
        if (input == nullptr || HasOneElement(*input) || members_.contains(input->producer()) ||
            !seen.insert(input).second) {
          continue;
        }
        if (const Tensor* constant = input->constant()) {
          if (!IsReadOnlyInside(*input)) added_bytes += static_cast<int64_t>(constant->byte_size());
        } else if (input->rank() != rank()) {
          return std::nullopt;
        } else if (const std::optional<Ints> first = PermutationOf(input->producer())) {
          // One that leads from the region back into it stays, whatever the layout.
          if (members_.contains(input->producer()->input(0)->producer())) return std::nullopt;
          cost += (*first == inverse_ ? 0 : 1) - (IsReadOnlyInside(*input) ? 1 : 0);
        } else {
          ++cost;
        }
      }
    }
    return cost;
  }

  int CostAtOutputs() const {
    int cost = 0;
    for (const Node* node : nodes_) {
      bool needs_old_layout = false;
      for (const Use& use : node->output()->uses()) {
        if (members_.contains(use.node)) continue;
        const std::optional<Ints> next = PermutationOf(use.node);
        needs_old_layout = needs_old_layout || !next;
        if (next == permutation_) --cost;
      }
      if (needs_old_layout) ++cost;
    }
    return cost;
  }

  Value* RelayedInput(Value* input, Node& reader) {
    if (HasOneElement(*input)) return input;
    Ints permutation = permutation_;
    if (const Tensor* constant = input->constant()) {
      Shape shape = constant->shape();
      shape.insert(shape.begin(), rank() - constant->rank(), 1);
      const Tensor full = constant->Reshaped(shape);
      if (auto moved = Compute("Transpose", {full}, {{"perm", permutation}})) {
        return rewriter_.Constant(*std::move(moved), input->name());
      }
      input = rewriter_.Constant(full, input->name());
    } else if (const std::optional<Ints> first = PermutationOf(input->producer())) {
      permutation = Permuted(*first, permutation_);
      input = input->producer()->input(0);
    }
    if (IsIdentity(permutation)) return input;
    return PlacedAt(reader, EmitTranspose(input, permutation, rewriter_));
  }

  void Relay(Node& node) {
    std::vector<Value*> inputs;
    for (Value* input : node.inputs()) {
      if (input != nullptr && !relayed_.contains(input)) {
        Value* made = RelayedInput(input, node);
        relayed_[input] = made;
      }
      inputs.push_back(input == nullptr ? nullptr : relayed_[input]);
    }
    Attributes attributes = node.attributes();
    if (node.Is("Concat")) attributes.Set("axis", inverse_[ReadConcat(node)->axis]);
    Node& copy = rewriter_.Insert(node.op(), inputs, std::move(attributes), 1);
    copy.name = node.name;
    copy.passthrough = node.passthrough;
    relayed_[node.output()] = PlacedAt(node, copy.output());
  }

  void Reconnect(Node& node) {
    Value* relayed = relayed_[node.output()];
    Value* restored = nullptr;
    for (const Use& use : std::vector(node.output()->uses())) {
      if (members_.contains(use.node)) continue;
      if (const std::optional<Ints> next = PermutationOf(use.node)) {
        const Ints rest = Permuted(inverse_, *next);
        Value* result = EmitTranspose(relayed, rest, rewriter_);
        if (result != relayed) PlacedAt(*use.node, result);
        rewriter_.Replace(use.node->output(), result);
        continue;
      }
      if (restored == nullptr) {
        restored = PlacedAt(node, EmitTranspose(relayed, inverse_, rewriter_));
      }
      rewriter_.SetInput(*use.node, use.index, restored);
    }
  }

  Node& visited_;
  Ints permutation_;
  Ints inverse_;
  Rewriter& rewriter_;
  std::vector<Node*> nodes_;
  absl::flat_hash_set<const Node*> members_;
  absl::flat_hash_map<const Value*, Value*> relayed_;
};

}  // namespace

bool MergeTransposes(Node& node, Rewriter& rewriter) {
  const auto outer = ReadTranspose(node);
  if (!outer.ok()) return false;
  if (IsIdentity(*outer)) return ReplaceNode(node, node.input(0), rewriter);
  const Node* feeder = Feeder(node, 0, "Transpose", rewriter);
  if (feeder == nullptr) return false;
  const auto inner = ReadTranspose(*feeder);
  if (!inner.ok() || inner->size() != outer->size()) return false;
  return ReplaceNode(node, EmitTranspose(feeder->input(0), Permuted(*inner, *outer), rewriter),
                     rewriter);
}

bool CancelTransposes(Node& node, Rewriter& rewriter) {
  if (node.Is("Transpose")) {
    const auto permutation = ReadTranspose(node);
    return permutation.ok() && !IsIdentity(*permutation) &&
           Region(node, node.input(0)->producer(), *permutation, rewriter).RelayIfBetter();
  }
  // Where two transposed values meet, one Transpose after the node may do for both.
  const Node* first = Feeder(node, 0, "Transpose", rewriter);
  if (first == nullptr || Feeder(node, 1, "Transpose", rewriter) == nullptr) return false;
  const auto permutation = ReadTranspose(*first);
  return permutation.ok() && !IsIdentity(*permutation) &&
         Region(node, &node, Inverse(*permutation), rewriter).RelayIfBetter();
}

}  // namespace foldc
