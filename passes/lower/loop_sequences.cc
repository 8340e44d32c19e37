// The lists of a scripted loop, as tensors: kernels know no sequences.
#include <algorithm>
#include <numeric>

#include "compiler/infer/control_flow.h"
#include "compiler/ir/clone.h"
#include "passes/lower/passes.h"
#include "passes/simplify/build.h"

namespace foldc {
namespace {

// Whatever the model's opset.
Value* EmitRecent(std::string op, ValueSpan inputs, Attributes attributes, Rewriter& rewriter) {
  return rewriter.Insert({.type = std::move(op), .opset = 17}, inputs, std::move(attributes), 1)
      .output();
}

Value* EmitSizes(Value* data, int64_t start, int64_t end, Rewriter& rewriter) {
  return EmitRecent("Shape", {data}, {{"start", start}, {"end", end}}, rewriter);
}

// The tensor that each turn appends to carried value `index`, if it does nothing else with that.
Value* Appended(const Node& loop, int index) {
  const Graph& body = *loop.subgraph("body");
  const Value* start = loop.input(index + 2);
  if (start == nullptr || start->ProducedBy("SequenceEmpty") == nullptr) return nullptr;
  const Value& before = *body.inputs()[index + 2];
  const Value& after = *body.outputs()[index + 1];
  const Node* insert = after.ProducedBy("SequenceInsert");
  const bool only_appends = insert != nullptr && insert->input(0) == &before &&
                            insert->input(2) == nullptr && before.has_one_use() &&
                            after.has_one_use();
  return only_appends ? insert->input(1) : nullptr;
}

// A loop like `loop` that also stacks `item`, and hands carried value `index` on as a mere number.
Node& EmitStackingLoop(const Node& loop, int index, const Value& item, Rewriter& rewriter) {
  const Graph& old_body = *loop.subgraph("body");
  std::vector<Value*> inputs(loop.inputs().begin(), loop.inputs().end());
  inputs[index + 2] = rewriter.Constant(Tensor::Scalar<int64_t>(0), "unused");
  Node& stacking =
      rewriter.Insert(loop.op(), inputs, {}, static_cast<int>(old_body.outputs().size()));
  Graph& body = stacking.AddSubgraph("body");
  for (const Port& port : old_body.input_ports()) body.AddInput(port);
  body.mutable_input_port(index + 2).declared = inputs[index + 2]->type();
  std::vector<Value*> outputs = InlineGraph(old_body, body.inputs(), body, nullptr).outputs;
  Node& insert = *outputs[index + 1]->producer();
  outputs[index + 1] = insert.input(0);
  outputs.push_back(insert.input(1));
  body.Erase(insert);
  for (Value* output : outputs) body.AddOutput({.name = item.name()}, output);
  rewriter.Changed(stacking);
  return stacking;
}

// What ConcatFromSequence makes of the slices of `stack`, which have rank `rank`.
Value* EmitJoined(Value* stack, int rank, int axis, bool keeps_axis, Rewriter& rewriter) {
  Ints order(rank + 1);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
  Value* moved = rewriter.Emit("Transpose", {stack}, {{"perm", order}});
  if (keeps_axis) return moved;
  Value* before = EmitSizes(moved, 0, axis, rewriter);
  Value* joined =
      EmitRecent("ReduceProd", {EmitSizes(moved, axis, axis + 2, rewriter)}, {}, rewriter);
  Value* after = EmitSizes(moved, axis + 2, rank + 1, rewriter);
  Value* target = rewriter.Emit("Concat", {before, joined, after}, {{"axis", int64_t{0}}});
  return EmitRecent("Reshape", {moved, target}, {{"allowzero", int64_t{1}}}, rewriter);
}

}  // namespace

// ConcatFromSequence(a list that a Loop appends to) => a stacked output of the Loop.
bool StackSequence(Node& node, Rewriter& rewriter) {
  const Value& list = *node.input(0);
  Node* loop = list.ProducedBy("Loop");
  if (loop == nullptr || !list.has_one_use() || &loop->graph() != &node.graph()) return false;
  const Value* item = Appended(*loop, list.output_index());
  if (item == nullptr || !item->type().dims) return false;
  const int rank = item->rank();
  const bool keeps_axis = node.attributes().Int("new_axis", 0) != 0;
  const absl::StatusOr<int> axis =
      NormalizeAxis(node.attributes().Int("axis", 0), rank + (keeps_axis ? 1 : 0));
  if (!axis.ok()) return false;
  if (!keeps_axis && !OuterSizes(*loop).Decide(item->type().dim(*axis)))
    return rewriter.Missed(node, "its parts may differ in length");

  Node& stacking = EmitStackingLoop(*loop, list.output_index(), *item, rewriter);
  node.graph().MoveNode(stacking, loop);
  for (Value* output : loop->outputs()) {
    if (output != nullptr && output != &list)
      rewriter.Replace(output, stacking.output(output->output_index()));
  }
  return ReplaceNode(node, EmitJoined(stacking.outputs().back(), rank, *axis, keeps_axis, rewriter),
                     rewriter);
}

// SequenceAt and SequenceLength of a tensor's slices => Gather and Shape.
bool IndexSlices(Node& node, Rewriter& rewriter) {
  const Node* split = node.input(0)->ProducedBy("SplitToSequence");
  if (split == nullptr || split->input(1) != nullptr) return false;
  Value* data = split->input(0);
  const int64_t axis = split->attributes().Int("axis", 0);
  if (node.Is("SequenceLength")) {
    Value* index = rewriter.Constant(Tensor::Scalar(axis), "axis");
    return ReplaceNode(node, rewriter.Emit("Gather", {rewriter.Emit("Shape", {data}), index}),
                       rewriter);
  }
  const Ints shape(split->attributes().Int("keepdims", 1) != 0 ? 1 : 0, 1);
  Value* position =
      rewriter.Emit("Reshape", {node.input(1), rewriter.Constant(Tensor::Vector(shape), "shape")});
  return ReplaceNode(node, rewriter.Emit("Gather", {data, position}, {{"axis", axis}}), rewriter);
}

}  // namespace foldc
