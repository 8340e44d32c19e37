#include "passes/simplify/build.h"

#include <algorithm>
#include <vector>

#include "folding_kernels/evaluator.h"

namespace foldc {

bool ReplaceNode(Node& node, Value* value, Rewriter& rewriter) {
  rewriter.Replace(node.output(), value);
  return true;
}

Value* EmitCopy(const Node& node, ValueSpan inputs, Rewriter& rewriter) {
  Node& copy = rewriter.Insert(node.op(), inputs, node.attributes(), 1);
  copy.name = node.name;
  copy.passthrough = node.passthrough;
  return copy.output();
}

Value* EmitSlice(Value* data, absl::Span<const SliceRange> ranges, Rewriter& rewriter) {
  Ints starts;
  Ints ends;
  Ints axes;
  Ints steps;
  for (const SliceRange& range : ranges) {
    starts.push_back(range.start);
    ends.push_back(range.end);
    axes.push_back(range.axis);
    steps.push_back(range.step);
  }
  if (rewriter.model().OpsetOf() < 10) {
    return rewriter.Emit("Slice", {data}, {{"starts", starts}, {"ends", ends}, {"axes", axes}});
  }
  return rewriter.Emit("Slice", {data, rewriter.Constant(Tensor::Vector(starts), "starts"),
                                 rewriter.Constant(Tensor::Vector(ends), "ends"),
                                 rewriter.Constant(Tensor::Vector(axes), "axes"),
                                 rewriter.Constant(Tensor::Vector(steps), "steps")});
}

Value* EmitWithAxes(std::string_view op, Value* data, const Ints& axes, Rewriter& rewriter) {
  if (rewriter.model().OpsetOf() < 13) return rewriter.Emit(op, {data}, {{"axes", axes}});
  return rewriter.Emit(op, {data, rewriter.Constant(Tensor::Vector(axes), "axes")});
}

Node& EmitSplit(Value* data, int axis, const Ints& sizes, Rewriter& rewriter) {
  std::vector<Value*> inputs = {data};
  Attributes attributes = {{"axis", int64_t{axis}}};
  if (rewriter.model().OpsetOf() < 13) {
    attributes.Set("split", sizes);
  } else {
    inputs.push_back(rewriter.Constant(Tensor::Vector(sizes), "split"));
  }
  return rewriter.Insert({.type = "Split"}, inputs, attributes, static_cast<int>(sizes.size()));
}

std::optional<Tensor> Compute(std::string_view op, absl::Span<const Tensor> inputs,
                              Attributes attributes) {
  constexpr int kOpset = 21;
  Graph scratch;
  std::vector<Value*> values;
  for (const Tensor& input : inputs) values.push_back(scratch.AddConstant("", input));
  Node& node = scratch.AddNode({.type = std::string(op), .opset = kOpset}, values);
  node.mutable_attributes() = std::move(attributes);
  node.AddOutput("");
  const auto results = EvaluateNode(node, std::vector<Datum>(inputs.begin(), inputs.end()));
  if (!results.ok()) return std::nullopt;
  return results->front().tensor();
}

}  // namespace foldc
