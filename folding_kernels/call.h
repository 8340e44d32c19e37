// What a folding kernel is given, and how kernels are listed.
#ifndef FOLDC_FOLDING_KERNELS_CALL_H_
#define FOLDC_FOLDING_KERNELS_CALL_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "compiler/base/status.h"
#include "compiler/ops/operands.h"
#include "compiler/ops/role.h"
#include "compiler/tensor/elements.h"
#include "folding_kernels/evaluator.h"

namespace foldc {

// What all the nodes of one evaluation share.
struct Session {
  EvaluationLimits limits;
  const Model* model = nullptr;  // For its local functions.
  int64_t work = 0;
  int depth = 0;            // Of subgraphs and function bodies.
  uint64_t random_key = 0;  // Of the current turn of the loops that are running.
};

// One evaluation of one node. Inputs may lie at any address.
class Call : public Operands {
 public:
  Call(const Node& node, absl::Span<const Datum> inputs, Session& session, OuterValues outer)
      : Operands(node, inputs),
        inputs_(inputs),
        outputs_(node.num_outputs()),
        session_(&session),
        outer_(outer) {}

  absl::Span<const Datum> inputs() const { return inputs_; }
  // For an input that the kernel's entry requires, or that has() vouches for.
  const Tensor& input(int index) const { return inputs_[index].tensor(); }
  // -1 if there is no such axis.
  int64_t extent(int index, int axis) const { return dim(index, axis).number(); }
  // Inputs [first, end); invalid unless all are tensors.
  absl::StatusOr<std::vector<Tensor>> Tensors(int first, int end) const;

  bool wants(int output) const { return node().output(output) != nullptr; }
  // Sets an output. Always OK, so that a kernel can end with it.
  absl::Status Return(Datum value, int output = 0);
  absl::Status ReturnOr(absl::StatusOr<Tensor> value, int output = 0);
  std::vector<Datum> TakeOutputs() { return std::move(outputs_); }

  // These decline past the limits. Allocating spends a unit of work for each element.
  absl::Status Spend(double work);
  int64_t work() const { return session_->work; }
  // For a Loop of at most `trips` trips that began when work() was `start`.
  absl::Status CheckTrip(int64_t trip, int64_t trips, int64_t start) const;
  absl::Status CheckSize(DType type, IntSpan shape) const;
  absl::StatusOr<Tensor> Allocate(DType type, Shape shape);
  absl::StatusOr<Tensor> AllocateZeros(DType type, Shape shape);
  template <typename T>
  absl::StatusOr<Tensor> TensorOf(DType type, Shape shape, const std::vector<T>& values) {
    FOLDC_ASSIGN_OR_RETURN(Tensor tensor, Allocate(type, std::move(shape)));
    WriteElements<T>(values, tensor, 0);
    return tensor;
  }

  // Covers [0, count) with calls of `run(begin, end)`, on several threads if items of `cost` units
  // each are worth it. Where the ranges are cut must not change the result.
  void ParallelFor(int64_t count, int64_t cost,
                   absl::FunctionRef<void(int64_t, int64_t)> run) const;

  int threads() const { return session_->limits.threads; }
  // This call under other limits.
  Call Within(Session& session) const { return {node(), inputs_, session, outer_}; }

  // Evaluates a subgraph of the node, or a body that stands for it.
  absl::StatusOr<std::vector<Datum>> Evaluate(const Graph& graph, absl::Span<const Datum> inputs);
  // The same for a loop's body, which draws other random numbers in each turn.
  absl::StatusOr<std::vector<Datum>> EvaluateTurn(const Graph& body, absl::Span<const Datum> inputs,
                                                  int64_t turn);
  uint64_t random_key() const { return session_->random_key; }

 private:
  absl::Span<const Datum> inputs_;
  std::vector<Datum> outputs_;
  Session* session_;
  OuterValues outer_;
};

// `tensor` as `type`, aligned, for kernels that compute in place on values().
absl::StatusOr<Tensor> AlignedAs(const Tensor& tensor, DType type);

// The sizes before an axis, on it and after it, each multiplied out.
struct AxisSplit {
  AxisSplit(IntSpan shape, int axis)
      : outer(Count(shape.first(axis))), size(shape[axis]), inner(Count(shape.subspan(axis + 1))) {}
  int64_t outer;
  int64_t size;
  int64_t inner;
};

struct Kernel {
  // What the evaluator makes sure of, for every input that is present.
  enum class Takes : uint8_t { kNumbers, kTensors, kAnything };

  using Run = absl::Status (*)(Call& call);

  constexpr Kernel(std::string_view name, int inputs, Run kernel, Takes kinds = Takes::kNumbers,
                   Role effect = Role::kBlends)
      : op(name), required_inputs(inputs), run(kernel), takes(kinds), role(effect) {}
  constexpr Kernel(std::string_view name, int inputs, Run kernel, Role effect)
      : Kernel(name, inputs, kernel, Takes::kNumbers, effect) {}

  std::string_view op;  // With the domain in front unless it is the standard one.
  int required_inputs;
  Run run;
  Takes takes;
  Role role;  // It decides what may be a half around the operator.
};
inline constexpr Kernel::Takes kAnyTensors = Kernel::Takes::kTensors;
inline constexpr Kernel::Takes kAnyData = Kernel::Takes::kAnything;

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_CALL_H_
