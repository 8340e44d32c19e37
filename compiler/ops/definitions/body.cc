#include "compiler/ops/definitions/body.h"

#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

// What bodies are written in, whatever the model's opset.
constexpr int kOpset = 23;

}  // namespace

Node& AddBodyNode(std::string_view op, absl::Span<const Term> inputs, Attributes attributes) {
  Graph* graph = &inputs[0].value()->graph();
  std::vector<Value*> values;
  for (const Term input : inputs) {
    values.push_back(input.value());
    if (input && input.value()->graph().parent() != nullptr) graph = &input.value()->graph();
  }
  while (values.back() == nullptr) values.pop_back();
  Node& node = graph->AddNode({.type = std::string(op), .opset = kOpset}, values);
  node.mutable_attributes() = std::move(attributes);
  return node;
}

Term Term::Apply(std::string_view op, absl::Span<const Term> others, Attributes attributes) const {
  Terms inputs = {*this};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return Term(AddBodyNode(op, inputs, std::move(attributes)).AddOutput(std::string(op)));
}

Term Term::Constant(Tensor tensor) const {
  return Term(value_->graph().AddConstant("", std::move(tensor)));
}

Term Term::Number(double value) const {
  return Constant(MakeScalar(DType::kFloat64, value)).Like(*this);
}

Term Term::As(DType type) const { return Apply("Cast", {}, {{"to", static_cast<int64_t>(type)}}); }

Term Term::Reshape(IntSpan shape) const {
  return Apply("Reshape", {List(shape)}, {{"allowzero", int64_t{1}}});
}

Term Term::Transpose(Ints permutation) const {
  if (permutation == AllAxes(std::ssize(permutation))) return *this;
  return Apply("Transpose", {}, {{"perm", std::move(permutation)}});
}

Term Term::Slice(int64_t axis, int64_t start, int64_t size) const {
  return Apply("Slice", {List({start}), List({start + size}), List({axis})});
}

Term Term::At(int64_t axis, int64_t position) const {
  return Apply("Gather", {Constant(Tensor::Vector({position}).Reshaped({}))}, {{"axis", axis}});
}

Term Term::Reduce(std::string_view op, IntSpan axes, bool keep_dims) const {
  if (axes.empty()) return *this;
  return Apply(op, {List(axes)}, {{"keepdims", int64_t{keep_dims ? 1 : 0}}});
}

Term operator+(Term a, Term b) {
  if (!a || !b) return a ? a : b;
  return a.Apply("Add", {b});
}

Term operator-(Term a, Term b) {
  if (!b) return a;
  return a ? a.Apply("Sub", {b}) : b.Apply("Neg");
}

Term operator*(Term a, Term b) {
  if (!a || !b) return a ? a : b;
  return a.Apply("Mul", {b});
}

Term Concat(absl::Span<const Term> parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  return parts[0].Apply("Concat", parts.subspan(1), {{"axis", axis}});
}

Body::Body(const Operands& operands) : Operands(operands) {
  for (const Value* input : node().inputs())
    graph_->AddInput({.name = input == nullptr ? "" : input->name()});
}

Term Body::Iota(Shape shape) const {
  const Ints values = AllAxes(Count(shape));
  return Constant(Tensor::Of<int64_t>(std::move(shape), values));
}

absl::Status Body::Return(absl::Span<const Term> outputs) {
  for (int i = 0; i < node().num_outputs(); ++i) {
    graph_->AddOutput({}, wants(i) && i < std::ssize(outputs) ? outputs[i].value() : nullptr);
  }
  return absl::OkStatus();
}

Shape ShapeAlong(int64_t rank, int64_t axis, int64_t size) {
  Shape shape(rank, 1);
  shape[axis] = size;
  return shape;
}

}  // namespace foldc
