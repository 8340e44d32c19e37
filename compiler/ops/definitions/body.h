// Writing a definition: each operation on terms adds a node to the body.
#ifndef FOLDC_COMPILER_OPS_DEFINITIONS_BODY_H_
#define FOLDC_COMPILER_OPS_DEFINITIONS_BODY_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "compiler/base/status.h"
#include "compiler/ops/operands.h"

namespace foldc {

class Body;
struct Symbol;

// A value of a body, or null for an omitted one.
class Term {
 public:
  Term() = default;
  Term(Value* value, const Body& body) : value_(value), body_(&body) {}

  const Body& body() const { return *body_; }
  Value* value() const { return value_; }
  explicit operator bool() const { return value_ != nullptr; }

  // The operator, which may be "foldc.Name", with this term as its first input, then `others`.
  Term Apply(std::string_view op, absl::Span<const Term> others = {},
             Attributes attributes = {}) const;
  // Constants in this term's graph. A number has this term's type.
  Term Constant(Tensor tensor) const;
  Term List(IntSpan values) const { return Constant(Tensor::Vector(values)); }
  Term Number(double value) const;
  // A scalar of this term's type.
  Term Size(const Dim& size) const;

  Term As(DType type) const;
  Term Like(Term other) const { return Apply("CastLike", {other}); }
  Term Reshape(DimSpan shape) const;
  Term Expand(DimSpan shape) const;
  Term Transpose(Ints permutation) const;
  Term Unsqueeze(int64_t axis) const { return Apply("Unsqueeze", {List({axis})}); }
  Term Slice(int64_t axis, const Dim& start, const Dim& size) const;     // Inside the axis.
  Term At(int64_t axis, int64_t position) const;                         // Drops the axis.
  Term Reduce(std::string_view op, IntSpan axes, bool keep_dims) const;  // No axes reduce nothing.
  Term Clamp(double low, double high) const { return Apply("Clip", {Number(low), Number(high)}); }
  Term Take(Term positions, int64_t axis = 0) const {
    return Apply("Gather", {positions}, {{"axis", axis}});
  }
  Term Where(Term if_true, Term if_false) const { return Apply("Where", {if_true, if_false}); }

 private:
  Value* value_ = nullptr;
  const Body* body_ = nullptr;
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
inline Term Min(Term a, Term b) { return a.Apply("Min", {b}); }
inline Term Max(Term a, Term b) { return a.Apply("Max", {b}); }
Term Concat(absl::Span<const Term> parts, int64_t axis);

// The node goes into the innermost graph of its inputs. It has no outputs yet.
Node& AddBodyNode(std::string_view op, absl::Span<const Term> inputs, Attributes attributes);

// The operator that is being defined. Every input that it has is a tensor of known rank.
//
// Each free size appears as a symbol of the body's own, which its nodes get from the inputs'
// shapes. So a body stays right whatever is learnt of those sizes later. Equal sizes share a
// symbol.
class Body : public Operands {
 public:
  explicit Body(const Operands& operands);
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  ~Body() = default;

  Term in(int index) const { return has(index) ? Term(graph_->inputs()[index], *this) : Term(); }
  Dims shape_of(int index) const { return KnownDims(index).value_or(Dims()); }
  bool wants(int output) const { return node().output(output) != nullptr; }
  Term Constant(Tensor tensor) const { return {graph_->AddConstant("", std::move(tensor)), *this}; }

  // As an int64 scalar, and a vector. They must follow from this body's symbols.
  Term Scalar(const Dim& size) const;
  Term Vector(DimSpan sizes) const;
  // 0, 1, 2, ... as int64.
  Term Iota(DimSpan shape) const;
  // Symbols for the `count` integers of `sizes`, which data decides and which are not negative. The
  // host waits for the device to read them.
  Dims Read(Term sizes, int64_t count);

  // Always OK, so that a definition can end with it.
  absl::Status Return(absl::Span<const Term> outputs);
  absl::StatusOr<std::unique_ptr<Graph>> Finish();

 private:
  // Element `position` of `list` or, if `is_axis`, of its shape.
  struct Source {
    Term list;
    int64_t position = 0;
    bool is_axis = false;
  };

  Dim NewSymbol(Source source);
  Term Computed(const Symbol& symbol) const;

  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  std::vector<Type> input_types_;
  absl::flat_hash_map<std::string, Source> sources_;         // By a symbol's key.
  mutable absl::flat_hash_map<std::string, Term> computed_;  // The same.
};

// The most elements that a definition puts in one table of its own.
inline constexpr int64_t kMaxTableElements = int64_t{1} << 25;

// `size` on `axis`, and 1 on the others.
Dims ShapeAlong(int64_t rank, int64_t axis, const Dim& size);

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
Definitions RandomDefinitions();
Definitions RecurrentDefinitions();
Definitions SamplingDefinitions();
Definitions SelectionDefinitions();
Definitions SpectralDefinitions();
Definitions WithdrawnDefinitions();

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_DEFINITIONS_BODY_H_
