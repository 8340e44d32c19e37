#include "passes/lower/squeeze.h"

#include <vector>

namespace foldc {
namespace {

constexpr size_t kMostFreeAxes = 4;  // Each doubles the branches.
constexpr int kOpset = 17;

struct FreeAxis {
  int64_t axis;
  Value* is_one;
};

Value* Squeezed(Value* data, const Ints& ones, Graph& branch) {
  if (ones.empty()) return data;
  Value* axes = branch.AddConstant("axes", Tensor::Vector(ones));
  return branch.AddNode({.type = "Squeeze", .opset = kOpset}, {data, axes}).AddOutput("squeezed");
}

// `fork` decides the first of `free`, and `ones` are decided already.
void AddBranches(Node& fork, Value* data, absl::Span<const FreeAxis> free, Ints ones) {
  for (const bool is_one : {false, true}) {
    Graph& branch = fork.AddSubgraph(is_one ? "then_branch" : "else_branch");
    if (is_one) ones.push_back(free[0].axis);
    if (free.size() == 1) {
      branch.AddOutput({.name = "squeezed"}, Squeezed(data, ones, branch));
      continue;
    }
    Node& inner = branch.AddNode(fork.op(), {free[1].is_one});
    branch.AddOutput({.name = "squeezed"}, inner.AddOutput("squeezed"));
    AddBranches(inner, data, free.subspan(1), ones);
  }
}

}  // namespace

bool BranchOnSqueezedSizes(Node& node, Rewriter& rewriter) {
  if (node.input(1) != nullptr || node.attributes().Has("axes")) return false;
  Value* data = node.input(0);
  Ints ones;
  std::vector<FreeAxis> free;
  for (int axis = 0; axis < data->rank(); ++axis) {
    const Dim size = data->type().dim(axis);
    if (size.Is(1)) ones.push_back(axis);
    if (!size.is_number() && !size.SurelyAtLeast(2)) free.push_back({.axis = axis});
  }
  if (free.empty() || free.size() > kMostFreeAxes) return false;
  const auto emit = [&](std::string op, ValueSpan inputs, Attributes attributes) -> Node& {
    return rewriter.Insert({.type = std::move(op), .opset = kOpset}, inputs, std::move(attributes),
                           1);
  };
  Value* one = rewriter.Constant(Tensor::Scalar<int64_t>(1), "one");
  for (auto& [axis, is_one] : free) {
    Value* size = emit("Shape", {data}, {{"start", axis}, {"end", axis + 1}}).output();
    is_one = emit("Equal", {size, one}, {}).output();
  }
  Node& fork = emit("If", {free[0].is_one}, {});
  AddBranches(fork, data, free, ones);
  rewriter.Changed(fork);
  rewriter.Replace(node.output(), fork.output());
  return true;
}

}  // namespace foldc
