#include "passes/sizes/made_up_sizes.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_replace.h"
#include "compiler/infer/infer.h"
#include "passes/simplify/match.h"
#include "passes/sizes/size_formula.h"

namespace foldc {
namespace {

// Finds values for the inputs' open sizes, from equations between sizes. An equation that it cannot
// solve is dropped.
class Solver {
 public:
  void AddUnknown(const Dim& root, bool is_first_axis) {
    if (root.is_symbolic() && Find(root) == nullptr) unknowns_.push_back({root, {}, is_first_axis});
  }

  Dim Resolved(const Dim& size) {
    if (!size.is_symbolic()) return size;
    return size.Substituted([&](const Dim& root) {
      const Unknown* unknown = Find(root);
      return unknown != nullptr && unknown->value ? Resolved(*unknown->value) : root;
    });
  }

  void Equate(const Dim& left, const Dim& right) {
    if (left.is_unknown() || right.is_unknown() || left == right) return;
    const Dim a = Resolved(left);
    const Dim b = Resolved(right);
    if (a == b || Define(a, b) || Define(b, a)) return;
    if (a.is_number() != b.is_number())
      Search(a.is_number() ? b : a, std::max(a.number(), b.number()));
  }

  // One of two sizes that broadcast may be 1.
  void Broadcast(const Dim& a, const Dim& b) {
    if (a != b && !Resolved(a).Is(1) && !Resolved(b).Is(1)) Equate(a, b);
  }

  void Finish(const TrialSizes& sizes) {
    for (Unknown& unknown : unknowns_) {
      if (!unknown.value) unknown.value = unknown.is_first_axis ? sizes.first : sizes.other;
    }
  }

 private:
  struct Unknown {
    Dim root;
    std::optional<Dim> value;
    bool is_first_axis;
  };

  Unknown* Find(const Dim& root) {
    const auto found = std::ranges::find(unknowns_, root, &Unknown::root);
    return found == unknowns_.end() ? nullptr : &*found;
  }

  bool IsOfUnknowns(const Dim& size) {
    return !size.is_unknown() && std::ranges::all_of(size.Roots(), [&](const Dim& root) {
      return Find(root) != nullptr;
    });
  }

  bool Define(const Dim& root, const Dim& value) {
    Unknown* unknown = Find(root);
    if (unknown == nullptr || !IsOfUnknowns(value) || std::ranges::count(value.Roots(), root) > 0) {
      return false;
    }
    unknown->value = value;
    return true;
  }

  // Gives all of the formula's unknowns one value, as a picture's sides have; a batch gets 1.
  void Search(const Dim& formula, int64_t wanted) {
    if (!IsOfUnknowns(formula)) return;
    const Dims roots = formula.Roots();
    const auto value_of = [&](const Dim& root, int64_t guess) {
      return Dim(roots.size() > 1 && Find(root)->is_first_axis ? 1 : guess);
    };
    const auto at = [&](int64_t guess) {
      const Dim size = formula.Substituted([&](const Dim& root) { return value_of(root, guess); });
      return size.is_number() ? size.number() : INT64_MAX;
    };
    constexpr int kLargest = 1 << 20;
    const auto guesses = std::views::iota(1, kLargest);
    // The largest that fits is the one that strides divide.
    const auto beyond = std::ranges::upper_bound(guesses, wanted, {}, at);
    if (beyond == guesses.begin() || beyond == guesses.end() || at(*beyond - 1) != wanted) return;
    for (const Dim& root : roots) Find(root)->value = value_of(root, *beyond - 1);
  }

  std::vector<Unknown> unknowns_;
};

void EquateOperands(const Node& node, Solver& solver) {
  const auto dim = [&](int input, int64_t axis) {
    return node.input(input) == nullptr ? Dim() : node.input(input)->type().dim(axis);
  };
  const Attributes& attributes = node.attributes();
  if (IsAnyOf(node, "Conv ConvInteger")) {
    solver.Equate(dim(0, 1), dim(1, 1) * attributes.Int("group", 1));
  } else if (IsAnyOf(node, "ConvTranspose BatchNormalization InstanceNormalization")) {
    solver.Equate(dim(0, 1), dim(1, 0));
  } else if (IsAnyOf(node, "MatMul MatMulInteger")) {
    solver.Equate(dim(0, -1), dim(1, node.input(1)->rank() == 1 ? 0 : -2));
  } else if (node.Is("Gemm")) {
    solver.Equate(dim(0, attributes.Int("transA", 0) != 0 ? 0 : 1),
                  dim(1, attributes.Int("transB", 0) != 0 ? 1 : 0));
  } else if (IsAnyOf(node, "RNN GRU LSTM LayerNormalization RMSNormalization")) {
    solver.Broadcast(dim(0, -1), dim(1, -1));
  } else if (node.Is("Reshape")) {
    const Type& from = node.input(0)->type();
    const std::optional<Ints> target = node.input(1)->ConstantInts();
    if (from.dims && target && std::ranges::all_of(*target, [](int64_t n) { return n > 0; })) {
      solver.Equate(Count(*from.dims), Count(DimsOf(*target)));
    }
  } else if (node.Is("Concat")) {
    const int rank = node.input(0)->rank();
    const int64_t joined = attributes.Int("axis", 0);
    for (int i = 1; i < node.num_inputs(); ++i) {
      for (int axis = 0; axis < rank && node.input(i)->rank() == rank; ++axis) {
        if (axis != joined && axis != joined + rank) solver.Equate(dim(i, axis), dim(0, axis));
      }
    }
  } else if (node.num_inputs() > 1 && IsElementwise(node)) {
    for (int i = 1; i < node.num_inputs(); ++i) {
      const int rank = node.input(i) == nullptr ? 0 : node.input(i)->rank();
      for (int axis = -rank; axis < 0; ++axis) {
        solver.Broadcast(dim(i, axis), dim(i - 1, axis));
        if (i > 1) solver.Broadcast(dim(i, axis), dim(0, axis));
      }
    }
  }
}

// Decoders whose attention is one operator say only by these names how long the mask is.
std::optional<Dim> FormulaOf(const Dim& size, const Dims& all) {
  if (!NamesOneSize(size)) return std::nullopt;
  if (size.name().starts_with("total_")) {
    const Dim past = Dim::Named(absl::StrReplaceAll(size.name(), {{"total_", "past_"}}));
    const Dim fresh = Dim::Named(absl::StrReplaceAll(size.name(), {{"total_", ""}}));
    if (std::ranges::count(all, past) > 0 && std::ranges::count(all, fresh) > 0)
      return past + fresh;
  }
  return ParseSizeFormula(size.name());
}

}  // namespace

std::vector<Shape> MakeUpShapes(const Graph& graph, absl::Span<const std::optional<Shape>> given,
                                const TrialSizes& sizes) {
  Solver solver;
  Dims open;
  for (const Value* input : graph.inputs()) {
    for (int axis = 0; axis < input->rank(); ++axis) {
      const Dim size = input->type().dim(axis);
      if (!size.is_symbolic()) continue;
      for (const Dim& root : size.Roots()) solver.AddUnknown(root, axis == 0 && input->rank() > 1);
      open.push_back(size);
    }
  }
  for (size_t i = 0; i < given.size(); ++i) {
    for (int axis = 0; given[i] && axis < std::ssize(*given[i]); ++axis) {
      const int64_t size = (*given[i])[axis];
      if (size >= 0) solver.Equate(graph.inputs()[i]->type().dim(axis), size);
    }
  }
  for (const Dim& size : open) {
    const std::optional<Dim> formula = FormulaOf(size, open);
    if (!formula) continue;
    for (const Dim& root : formula->Roots()) solver.AddUnknown(root, false);
    solver.Equate(size, *formula);
  }
  if (!open.empty()) ForEachNode(graph, [&](const Node& node) { EquateOperands(node, solver); });
  solver.Finish(sizes);

  std::vector<Shape> shapes;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Type& type = graph.inputs()[i]->type();
    const Shape unknown(std::max(type.rank(), 0), -1);
    Shape& shape = shapes.emplace_back(given.empty() ? unknown : given[i].value_or(unknown));
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] < 0) shape[axis] = solver.Resolved(type.dim(axis)).number();
      if (shape[axis] < 0) shape[axis] = sizes.other;
    }
  }
  return shapes;
}

}  // namespace foldc
