// Einsum as a chain of batched matrix products.
#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "compiler/ops/definitions/body.h"
#include "compiler/ops/movement.h"

namespace foldc {
namespace {

// An axis is named by a letter or, under an ellipsis, by -1 for the last such axis, -2, ...
using Labels = Ints;
using Sizes = std::map<int64_t, Dim>;

struct Factor {
  Term term;
  Labels labels;
};

bool Has(IntSpan labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

Labels Joined(Labels first, IntSpan second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Dims ShapeOf(IntSpan labels, const Sizes& sizes) {
  Dims shape;
  for (const int64_t label : labels) shape.push_back(sizes.at(label));
  return shape;
}

// `hidden` is how many axes an ellipsis stands for.
absl::StatusOr<Labels> ParseLabels(std::string_view text, int64_t hidden) {
  Labels labels;
  for (const char letter : text) {
    if (absl::ascii_isalpha(letter)) {
      labels.push_back(letter);
    } else if (letter == '*' && std::ranges::count(text, '*') == 1) {
      for (int64_t label = -hidden; label < 0; ++label) labels.push_back(label);
    } else {
      return Invalid("its equation is malformed");
    }
  }
  return labels;
}

Term Arranged(const Factor& factor, IntSpan order) {
  Ints permutation;
  for (const int64_t label : order)
    permutation.push_back(std::ranges::find(factor.labels, label) - factor.labels.begin());
  return factor.term.Transpose(permutation);
}

// Takes diagonals until no label repeats.
Factor WithoutRepeats(Factor factor, const Sizes& sizes) {
  for (int64_t second = 0; second < std::ssize(factor.labels); ++second) {
    const int64_t label = factor.labels[second];
    const int64_t first = std::ranges::find(factor.labels, label) - factor.labels.begin();
    if (first == second) continue;
    Ints order = AllAxes(std::ssize(factor.labels));
    order.erase(order.begin() + second);
    order.erase(order.begin() + first);
    Labels labels = Permuted(factor.labels, order);
    const Dim& size = sizes.at(label);
    Dims shape = ShapeOf(labels, sizes);
    shape.push_back(size * size);
    const Term flat = factor.term.Transpose(Joined(order, {first, second})).Reshape(shape);
    const Term diagonal =
        flat.Apply("Gather", {flat.body().Iota({size}) * flat.body().Scalar(size + 1)},
                   {{"axis", int64_t{-1}}});
    return WithoutRepeats({diagonal, Joined(labels, {label})}, sizes);
  }
  return factor;
}

Factor SummedTo(const Factor& factor, IntSpan needed) {
  Ints axes;
  Labels kept;
  for (int64_t axis = 0; axis < std::ssize(factor.labels); ++axis) {
    if (Has(needed, factor.labels[axis])) {
      kept.push_back(factor.labels[axis]);
    } else {
      axes.push_back(axis);
    }
  }
  return {factor.term.Reduce("ReduceSum", axes, false), kept};
}

Factor Product(Factor a, Factor b, const Labels& needed, const Sizes& sizes) {
  a = SummedTo(a, Joined(needed, b.labels));
  b = SummedTo(b, Joined(needed, a.labels));
  Labels batch;
  Labels rows;
  Labels depth;
  Labels columns;
  for (const int64_t label : a.labels) {
    Labels& shared = Has(needed, label) ? batch : depth;
    (Has(b.labels, label) ? shared : rows).push_back(label);
  }
  for (const int64_t label : b.labels) {
    if (!Has(a.labels, label)) columns.push_back(label);
  }
  const auto matrices = [&](const Factor& factor, const Labels& down, const Labels& across) {
    return Arranged(factor, Joined(Joined(batch, down), across))
        .Reshape({Count(ShapeOf(batch, sizes)), Count(ShapeOf(down, sizes)),
                  Count(ShapeOf(across, sizes))});
  };
  const Term left = matrices(a, rows, depth);
  const Term right = matrices(b, depth, columns);
  const Labels labels = Joined(Joined(batch, rows), columns);
  return {left.Apply(depth.empty() ? "Mul" : "MatMul", {right}).Reshape(ShapeOf(labels, sizes)),
          labels};
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
  Sizes sizes;
};

absl::Status AddInput(std::string_view text, DimSpan shape, Equation& equation) {
  FOLDC_ASSIGN_OR_RETURN(Labels labels,
                         ParseLabels(text, std::ssize(shape) - std::ssize(text) + 1));
  if (labels.size() != shape.size())
    return Invalid("its equation does not fit shape ", ShapeText(shape));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dim& size = equation.sizes.try_emplace(labels[axis], 1).first->second;
    const std::optional<Dim> joint = Dim::Broadcast(size, shape[axis]);
    if (!joint) return Invalid("its equation gives one axis two sizes");
    size = *joint;
  }
  equation.inputs.push_back(std::move(labels));
  return absl::OkStatus();
}

absl::StatusOr<Equation> ReadEquation(const Body& body) {
  const std::string text = absl::StrReplaceAll(body.attributes().String("equation", ""),
                                               {{" ", ""}, {"*", "?"}, {"...", "*"}});
  const std::vector<std::string_view> sides = absl::StrSplit(text, "->");
  const std::vector<std::string_view> inputs = absl::StrSplit(sides[0], ',');
  if (sides.size() > 2 || std::ssize(inputs) != body.node().num_inputs())
    return Invalid("its equation does not fit its inputs");
  Equation equation;
  Labels all;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    FOLDC_ASSIGN_OR_RETURN(const Dims shape, body.KnownDims(i));
    FOLDC_RETURN_IF_ERROR(AddInput(inputs[i], shape, equation));
    all = Joined(all, equation.inputs.back());
  }
  for (const auto& [label, size] : equation.sizes) {
    if (label < 0 || std::ranges::count(all, label) == 1) equation.output.push_back(label);
  }
  if (sides.size() == 2) {
    const int64_t hidden =
        std::ranges::count_if(equation.output, [](int64_t label) { return label < 0; });
    FOLDC_ASSIGN_OR_RETURN(equation.output, ParseLabels(sides[1], hidden));
  }
  for (const int64_t label : equation.output) {
    if (!Has(all, label) || std::ranges::count(equation.output, label) > 1) {
      return Invalid("its equation's output repeats an axis, or has one that no input has");
    }
  }
  return equation;
}

absl::Status Einsum(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const Equation equation, ReadEquation(body));
  Factor result;
  for (int i = 0; i < std::ssize(equation.inputs); ++i) {
    const Dims shape = ShapeOf(equation.inputs[i], equation.sizes);
    const Term expanded = shape == body.shape_of(i) ? body.in(i) : body.in(i).Expand(shape);
    const Factor next = WithoutRepeats({expanded, equation.inputs[i]}, equation.sizes);
    Labels needed = equation.output;
    for (size_t later = i + 1; later < equation.inputs.size(); ++later)
      needed = Joined(needed, equation.inputs[later]);
    result = i == 0 ? SummedTo(next, needed) : Product(result, next, needed, equation.sizes);
  }
  return body.Return({Arranged(result, equation.output)});
}

constexpr auto kDefinitions = std::to_array<Definition>({{"Einsum", 1, Einsum}});

}  // namespace

Definitions EinsumDefinitions() { return kDefinitions; }

}  // namespace foldc
