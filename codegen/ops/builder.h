#ifndef FOLDC_CODEGEN_OPS_BUILDER_H_
#define FOLDC_CODEGEN_OPS_BUILDER_H_

#include "codegen/ir/index.h"
#include "codegen/ir/pipeline.h"
#include "codegen/ir/value.h"
#include "compiler/base/status.h"
#include "compiler/ops/operands.h"

namespace foldc {

// Says how to compute the element at `index`.
using ElementAt = absl::FunctionRef<Expr(const Exprs& index)>;

// How the terms of a reduction come together.
struct Monoid {
  static Monoid Sum(DType type) { return {.identity = Zero(type), .combine = Add}; }
  static Monoid Greatest(DType type) { return {.identity = Lowest(type), .combine = Max}; }
  static Monoid Least(DType type) { return {.identity = Highest(type), .combine = Min}; }

  Expr identity;
  Expr (*combine)(Expr, Expr);
};

// Turns one node into stages. Its inputs and outputs all have fields.
class StageBuilder {
 public:
  StageBuilder(const Node& node, std::vector<FieldId> inputs, std::vector<FieldId> outputs,
               Pipeline& pipeline)
      : node_(node),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        pipeline_(pipeline) {}

  const Node& node() const { return node_; }
  Operands operands() const { return node_; }
  const Attributes& attributes() const { return node_.attributes(); }

  // The same node on other fields, which hold its first inputs in another form.
  StageBuilder WithInputs(std::vector<FieldId> inputs) const {
    return {node_, std::move(inputs), outputs_, pipeline_};
  }

  bool has(int index) const { return index < std::ssize(inputs_) && inputs_[index] >= 0; }
  FieldId input(int index) const { return inputs_[index]; }
  const Dims& shape(int index) const { return field(input(index)).shape; }
  DType dtype(int index) const { return field(input(index)).dtype; }

  bool has_output(int index) const { return node_.output(index) != nullptr; }
  FieldId output(int index = 0) const { return outputs_[index]; }
  const Dims& output_shape(int index = 0) const { return field(output(index)).shape; }
  DType output_dtype(int index = 0) const { return field(output(index)).dtype; }

  const Field& field(FieldId id) const { return pipeline_.field(id); }
  FieldId Temporary(DType type, Dims shape);
  FieldId Constant(Tensor tensor);
  // Makes a temporary pinned, and returns it. Other fields are as good as that already.
  FieldId Pin(FieldId id);
  int NewLabel() { return pipeline_.NewLabel(); }

  // Zero outside the field's shape.
  Expr Load(FieldId id, Exprs index) const;
  Expr In(int index, Exprs at) const { return Load(input(index), std::move(at)); }
  // An int64 that kernels read, so that those which differ only in it are one.
  Expr InMemory(int64_t value);
  // An input at `at`, the variables of a result that it broadcasts to.
  Expr Broadcast(int index, ExprSpan at) const;
  Exprs BroadcastIndex(DimSpan shape, ExprSpan at) const;

  // Each call checks these, unless they always hold. `cause` has a {} for each of the two sizes.
  void RequireAtLeast(const Dim& a, const Dim& b, std::string_view cause) const {
    Require(a - b, cause, {a, b});
  }
  void RequireEqual(const Dim& a, const Dim& b, std::string_view cause) const;
  void RequireEqual(DimSpan a, DimSpan b, std::string_view cause) const;
  // That `size`, which is indexed, has a place for the result to come from.
  void RequireSource(const Dim& size) const;
  void Require(const Dim& margin, std::string_view cause, Dims shown) const;

  // table[at] as an index: by arithmetic if the table is regular, else from a constant.
  Expr Lookup(IntSpan table, IntSpan table_shape, ExprSpan at);

  void Map(FieldId target, ElementAt element);
  // target[index] = finish(index, `term` combined over `window`). A small window is unrolled into a
  // map, which shares loads between neighbouring results and fuses like any other.
  void Reduce(FieldId target, DimSpan window, const Monoid& monoid,
              absl::FunctionRef<Expr(const Exprs& index, const Exprs& tap)> term,
              absl::FunctionRef<Expr(const Exprs& index, Expr result)> finish);
  void Add(Stage stage);

 private:
  const Node& node_;
  std::vector<FieldId> inputs_;
  std::vector<FieldId> outputs_;
  Pipeline& pipeline_;
};

// Whether StageBuilder::Reduce makes a map of a window.
bool IsUnrolled(DimSpan window);

// One sweep of a scan or a sort, which combines `count` earlier results that each cover `span`.
struct Sweep {
  int64_t span;
  Dim count;
};
// For a free `length` there are enough for far more than the typical one, and the last takes the
// rest.
std::vector<Sweep> SweepsOver(const Dim& length, int64_t first_radix, int64_t radix);

inline Exprs With(Exprs index, int axis, Expr position) {
  index[axis] = position;
  return index;
}

// An index value of the model, which counts from the end if negative. One that is out of range
// cannot be reported from a kernel, and reads the nearest element.
Expr WrappedIndex(Expr value, const Dim& size);

// A `finish` that changes nothing.
inline Expr AsItIs(const Exprs& /*index*/, Expr result) { return result; }

// Declines what it cannot do; nothing it has added by then matters.
using BuildStages = absl::Status (*)(StageBuilder& builder);

struct OpStages {
  std::string_view ops;  // Standard operator types, or "foldc.Name", between spaces.
  BuildStages build;
  bool any_type = false;  // Whether it takes the types that are not computable too.
};

absl::Span<const OpStages> CacheOps();
absl::Span<const OpStages> ContractionOps();
absl::Span<const OpStages> ElementwiseOps();
absl::Span<const OpStages> IndexingOps();
absl::Span<const OpStages> MovementOps();
absl::Span<const OpStages> OrderingOps();
absl::Span<const OpStages> QuantizationOps();
absl::Span<const OpStages> ReductionOps();
absl::Span<const OpStages> RegionOps();
absl::Span<const OpStages> ResizeOps();
absl::Span<const OpStages> ScatterOps();
absl::Span<const OpStages> SizeOps();
absl::Span<const OpStages> SuppressionOps();
absl::Span<const OpStages> WindowOps();

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_BUILDER_H_
