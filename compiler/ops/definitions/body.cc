#include "compiler/ops/definitions/body.h"

#include "absl/strings/strip.h"
#include "compiler/ir/polynomial.h"
#include "compiler/ir/sort.h"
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
  OpName name = {.opset = kOpset};
  if (absl::ConsumePrefix(&op, "foldc.")) name = {.domain = "foldc", .opset = 1};
  name.type = op;
  Node& node = graph->AddNode(std::move(name), values);
  node.mutable_attributes() = std::move(attributes);
  return node;
}

Term Term::Apply(std::string_view op, absl::Span<const Term> others, Attributes attributes) const {
  Terms inputs = {*this};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return {AddBodyNode(op, inputs, std::move(attributes)).AddOutput(std::string(op)), *body_};
}

Term Term::Constant(Tensor tensor) const {
  return {value_->graph().AddConstant("", std::move(tensor)), *body_};
}

Term Term::Number(double value) const {
  return Constant(MakeScalar(DType::kFloat64, value)).Like(*this);
}

Term Term::Size(const Dim& size) const { return body_->Scalar(size).Like(*this); }

Term Term::As(DType type) const { return Apply("Cast", {}, {{"to", static_cast<int64_t>(type)}}); }

Term Term::Reshape(DimSpan shape) const {
  return Apply("Reshape", {body_->Vector(shape)}, {{"allowzero", int64_t{1}}});
}

Term Term::Expand(DimSpan shape) const { return Apply("Expand", {body_->Vector(shape)}); }

Term Term::Transpose(Ints permutation) const {
  if (permutation == AllAxes(std::ssize(permutation))) return *this;
  return Apply("Transpose", {}, {{"perm", std::move(permutation)}});
}

Term Term::Slice(int64_t axis, const Dim& start, const Dim& size) const {
  return Apply("Slice", {body_->Vector({start}), body_->Vector({start + size}), List({axis})});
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

Body::Body(const Operands& operands) : Operands(operands), input_types_(node().num_inputs()) {
  absl::flat_hash_map<std::string, Dim> symbols;  // By the key of what they stand for.
  const auto localize = [&](Dims& sizes, int input, bool are_axes) {
    for (int64_t i = 0; i < std::ssize(sizes); ++i) {
      if (sizes[i].is_number()) continue;
      if (!are_axes && !sizes[i].SurelyAtLeast(0)) {
        sizes[i] = Dim();
        continue;
      }
      const auto [entry, is_new] = symbols.try_emplace(KeyOfDim(sizes[i]));
      if (is_new || sizes[i].is_unknown()) entry->second = NewSymbol({in(input), i, are_axes});
      sizes[i] = entry->second;
    }
  };
  for (int i = 0; i < node().num_inputs(); ++i) {
    graph_->AddInput({.name = has(i) ? node().input(i)->name() : ""});
    if (!has(i) || tensor(i) != nullptr) continue;
    Type& type = input_types_[i] = node().input(i)->type();
    if (type.dims) localize(*type.dims, i, true);
    if (type.elements) localize(*type.elements, i, false);
  }
  SetTypes(input_types_);
}

Dim Body::NewSymbol(Source source) {
  Dim symbol = Dim::Fresh();
  sources_[KeyOfDim(symbol)] = source;
  return symbol;
}

Term Body::Computed(const Symbol& symbol) const {
  if (symbol.operands.empty()) {
    const auto& [list, position, is_axis] = sources_.at(symbol.key);
    return (is_axis ? list.Apply("Shape") : list.As(DType::kInt64).Reshape({-1})).At(0, position);
  }
  const Term a = Scalar(symbol.operands[0]);
  const Term b = Scalar(symbol.operands[1]);
  if (symbol.kind == Symbol::Kind::kQuotient) return a / b;
  if (symbol.kind != Symbol::Kind::kBroadcast)
    return a.Apply(symbol.kind == Symbol::Kind::kMin ? "Min" : "Max", {b});
  // Inference sees a broadcast only in one of tensors, which nothing then needs to compute.
  const Term zero = Constant(Tensor::Scalar(0.0F));
  return (zero.Expand({symbol.operands[0]}) + zero.Expand({symbol.operands[1]})).Apply("Size");
}

Term Body::Scalar(const Dim& size) const {
  if (!size.is_symbolic()) return Constant(Tensor::Scalar(size.Fixed()));
  Term sum;
  for (const Monomial& term : size.expression()->terms) {
    Term product =
        term.coefficient != 1 || term.factors.empty() ? Scalar(term.coefficient) : Term();
    for (const SymbolPtr& factor : term.factors) {
      if (!computed_.contains(factor->key)) computed_.emplace(factor->key, Computed(*factor));
      product = product * computed_.at(factor->key);
    }
    sum = sum + product;
  }
  return sum;
}

Term Body::Vector(DimSpan sizes) const {
  if (AreNumbers(sizes)) return Constant(Tensor::Vector(FixedShape(sizes)));
  Terms parts;
  for (const Dim& size : sizes) parts.push_back(Scalar(size).Unsqueeze(0));
  return Concat(parts, 0);
}

Term Body::Iota(DimSpan shape) const {
  const Dim count = Count(shape);
  if (count.is_number() && count.number() <= kMaxTableElements) {
    return Constant(Tensor::Of<int64_t>(FixedShape(shape), AllAxes(count.number())));
  }
  return Scalar(0).Apply("Range", {Scalar(count), Scalar(1)}).Reshape(shape);
}

Dims Body::Read(Term sizes, int64_t count) {
  const Term read = sizes.As(DType::kInt64).Reshape({count}).Apply("foldc.ReadSizes");
  Dims symbols;
  for (int64_t i = 0; i < count; ++i) symbols.push_back(NewSymbol({.list = read, .position = i}));
  return symbols;
}

absl::Status Body::Return(absl::Span<const Term> outputs) {
  for (int i = 0; i < node().num_outputs(); ++i) {
    graph_->AddOutput({}, wants(i) && i < std::ssize(outputs) ? outputs[i].value() : nullptr);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Graph>> Body::Finish() {
  // A subgraph may have asked for sizes after its node was made.
  FOLDC_RETURN_IF_ERROR(SortNodes(*graph_));
  return std::move(graph_);
}

Dims ShapeAlong(int64_t rank, int64_t axis, const Dim& size) {
  Dims shape(rank, 1);
  shape[axis] = size;
  return shape;
}

}  // namespace foldc
