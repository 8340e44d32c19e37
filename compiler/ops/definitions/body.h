// Writing a definition: each operation on terms adds a node to the body.
#ifndef FOLDC_COMPILER_OPS_DEFINITIONS_BODY_H_
#define FOLDC_COMPILER_OPS_DEFINITIONS_BODY_H_

#include <memory>
#include <string_view>
#include <vector>

#include "compiler/base/status.h"
#include "compiler/ops/operands.h"

namespace foldc {

// A value of a body, or null for an omitted one.
class Term {
 public:
  Term() = default;
  explicit Term(Value* value) : value_(value) {}

  Value* value() const { return value_; }
  explicit operator bool() const { return value_ != nullptr; }

  // The operator with this term as its first input, then `others`.
  Term Apply(std::string_view op, absl::Span<const Term> others = {},
             Attributes attributes = {}) const;
  // Constants in this term's graph. A number has this term's type.
  Term Constant(Tensor tensor) const;
  Term List(IntSpan values) const { return Constant(Tensor::Vector(values)); }
  Term Number(double value) const;

  Term As(DType type) const;
  Term Like(Term other) const { return Apply("CastLike", {other}); }
  Term Reshape(IntSpan shape) const;
  Term Expand(IntSpan shape) const { return Apply("Expand", {List(shape)}); }
  Term Transpose(Ints permutation) const;
  Term Unsqueeze(int64_t axis) const { return Apply("Unsqueeze", {List({axis})}); }
  Term Slice(int64_t axis, int64_t start, int64_t size) const;
  Term At(int64_t axis, int64_t position) const;                         // Drops the axis.
  Term Reduce(std::string_view op, IntSpan axes, bool keep_dims) const;  // No axes reduce nothing.
  Term Clamp(double low, double high) const { return Apply("Clip", {Number(low), Number(high)}); }
  Term Where(Term if_true, Term if_false) const { return Apply("Where", {if_true, if_false}); }

 private:
  Value* value_ = nullptr;
};

using Terms = std::vector<Term>;

// Null counts as zero in sums and differences, and as one in products.
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
inline Term operator/(Term a, Term b) { return a.Apply("Div", {b}); }
inline Term operator+(Term a, double b) { return b == 0 ? a : a + a.Number(b); }
inline Term operator-(Term a, double b) { return a + -b; }
inline Term operator-(double a, Term b) { return b.Number(a) - b; }
inline Term operator*(Term a, double b) { return b == 1 ? a : a * a.Number(b); }
inline Term Less(Term a, Term b) { return a.Apply("Less", {b}); }
inline Term Equal(Term a, Term b) { return a.Apply("Equal", {b}); }
Term Concat(absl::Span<const Term> parts, int64_t axis);

// The node goes into the innermost graph of its inputs. It has no outputs yet.
Node& AddBodyNode(std::string_view op, absl::Span<const Term> inputs, Attributes attributes);

// The operator that is being defined. Every input that it has is a tensor of known shape.
class Body : public Operands {
 public:
  explicit Body(const Operands& operands);

  Term in(int index) const { return has(index) ? Term(graph_->inputs()[index]) : Term(); }
  Shape shape_of(int index) const { return shape(index).value_or(Shape()); }
  bool wants(int output) const { return node().output(output) != nullptr; }
  Term Constant(Tensor tensor) const { return Term(graph_->AddConstant("", std::move(tensor))); }
  // 0, 1, 2, ... as int64.
  Term Iota(Shape shape) const;

  // Always OK, so that a definition can end with it.
  absl::Status Return(absl::Span<const Term> outputs);
  std::unique_ptr<Graph> Finish() { return std::move(graph_); }

 private:
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
};

// The most elements that a definition puts in one table of its own.
inline constexpr int64_t kMaxTableElements = int64_t{1} << 25;

// `size` on `axis`, and 1 on the others.
Shape ShapeAlong(int64_t rank, int64_t axis, int64_t size);

struct Definition {
  std::string_view op;  // As QualifiedName spells it.
  int required_inputs;
  absl::Status (*define)(Body& body);
};

// Each source file lists its own.
using Definitions = absl::Span<const Definition>;
Definitions DeterminantDefinitions();
Definitions EinsumDefinitions();
Definitions IndexingDefinitions();
Definitions NormDefinitions();
Definitions QuantizedDefinitions();
Definitions RecurrentDefinitions();
Definitions SamplingDefinitions();
Definitions SpectralDefinitions();
Definitions WithdrawnDefinitions();

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_DEFINITIONS_BODY_H_
