#include "compiler/ops/control_flow.h"

#include <algorithm>
#include <array>

#include "folding_kernels/registry.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

using Data = std::vector<Datum>;

absl::StatusOr<bool> TruthOf(const Datum& condition) {
  if (condition.tensor().dtype() != DType::kBool || condition.tensor().count() != 1) {
    return Invalid("its condition is not one bool");
  }
  return ElementAsInt(condition.tensor(), 0) != 0;
}

absl::Status ReturnAll(Call& call, absl::Span<const Datum> values) {
  for (int i = 0; i < std::ssize(values); ++i) FOLDC_RETURN_IF_ERROR(call.Return(values[i], i));
  return absl::OkStatus();
}

absl::Status If(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const bool condition, TruthOf(call.inputs()[0]));
  const Graph* branch = call.node().subgraph(condition ? "then_branch" : "else_branch");
  if (branch == nullptr || std::ssize(branch->outputs()) < call.node().num_outputs()) {
    return Invalid("a branch is missing, or has too few outputs");
  }
  FOLDC_ASSIGN_OR_RETURN(const Data outputs, call.Evaluate(*branch, {}));
  return ReturnAll(call, outputs);
}

// What the last outputs of a body were in each iteration.
class History {
 public:
  History(const Graph& body, size_t count) : body_(&body), slices_(count) {}

  // Takes them off the end of `outputs`.
  absl::Status Record(Data& outputs) {
    const size_t first = outputs.size() - slices_.size();
    for (size_t i = 0; i < slices_.size(); ++i) {
      if (!outputs[first + i].is_tensor())
        return Invalid("output ", first + i, " of its body is not a tensor");
      slices_[i].push_back(outputs[first + i].tensor());
    }
    outputs.resize(first);
    return absl::OkStatus();
  }

  std::vector<Tensor>& slices(size_t index) { return slices_[index]; }

  absl::StatusOr<Tensor> Stacked(Call& call, size_t index, ScanAxis along) {
    if (along.reversed) std::ranges::reverse(slices_[index]);
    if (!slices_[index].empty()) return Stack(call, slices_[index], along.axis);
    const size_t output = body_->outputs().size() - slices_.size() + index;
    for (const Type* type :
         {&body_->outputs()[output]->type(), &body_->output_ports()[output].declared}) {
      std::optional<Shape> shape = type->StaticShape();
      if (!shape || type->dtype == DType::kUndefined) continue;
      FOLDC_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(along.axis, std::ssize(*shape) + 1));
      shape->insert(shape->begin() + axis, 0);
      return call.Allocate(type->dtype, *shape);
    }
    return Declined("it never runs, so the shape of output ", output, " of its body is not known");
  }

 private:
  const Graph* body_;
  std::vector<std::vector<Tensor>> slices_;
};

// ONNX Runtime passes the counter and the condition as vectors to a body that declares them so.
Tensor AsDeclared(const Tensor& single, const Port& port) {
  return single.Reshaped(Shape(port.declared.rank() == 1 ? 1 : 0, 1));
}

absl::Status Loop(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const LoopView view, ReadLoop(call.node()));
  FOLDC_ASSIGN_OR_RETURN(const int64_t trips, call.has(0) ? call.KnownInt(0) : INT64_MAX);
  Data state = {call.has(1) ? call.inputs()[1]
                            : MakeScalar(DType::kBool, 1)};  // Then the carried values.
  state.insert(state.end(), call.inputs().end() - view.num_carried, call.inputs().end());
  History history(*view.body, view.num_stacked);
  const int64_t start = call.work();
  for (int64_t trip = 0; trip < trips; ++trip) {
    FOLDC_RETURN_IF_ERROR(call.CheckTrip(trip, trips, start));
    FOLDC_ASSIGN_OR_RETURN(const bool goes_on, TruthOf(state[0]));
    if (!goes_on && !call.has(1)) {
      return Declined(
          "ONNX and ONNX Runtime disagree on whether a loop without a condition stops early");
    }
    if (!goes_on) break;
    state[0] = AsDeclared(state[0].tensor(), view.body->input_ports()[1]);
    state.insert(state.begin(), AsDeclared(Tensor::Scalar(trip), view.body->input_ports()[0]));
    FOLDC_ASSIGN_OR_RETURN(state, call.EvaluateTurn(*view.body, state, trip));
    FOLDC_RETURN_IF_ERROR(history.Record(state));
  }
  for (int i = 0; i < view.num_stacked; ++i) {
    FOLDC_ASSIGN_OR_RETURN(state.emplace_back(), history.Stacked(call, i, {}));
  }
  return ReturnAll(call, absl::MakeConstSpan(state).subspan(1));
}

absl::Status Scan(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const ScanView view, ReadScan(call));
  Data state(call.inputs().begin(), call.inputs().begin() + view.num_carried);
  const int64_t length = view.length.Fixed();
  History history(*view.body, view.outputs.size());
  for (int64_t step = 0; step < length; ++step) {
    for (int i = 0; i < std::ssize(view.inputs); ++i) {
      const Tensor& input = call.input(view.num_carried + i);
      const auto axis = static_cast<int>(view.inputs[i].axis);
      const int64_t position = view.inputs[i].reversed ? length - 1 - step : step;
      FOLDC_ASSIGN_OR_RETURN(const Tensor slice, SliceAlong(call, input, axis, position, 1));
      state.emplace_back(slice.Reshaped(WithoutAxis(input.shape(), axis)));
    }
    FOLDC_ASSIGN_OR_RETURN(state, call.EvaluateTurn(*view.body, state, step));
    FOLDC_RETURN_IF_ERROR(history.Record(state));
  }
  for (size_t i = 0; i < view.outputs.size(); ++i) {
    FOLDC_ASSIGN_OR_RETURN(state.emplace_back(), history.Stacked(call, i, view.outputs[i]));
  }
  return ReturnAll(call, state);
}

absl::Status SequenceMap(Call& call) {
  const Graph* body = call.node().subgraph("body");
  if (body == nullptr || std::ssize(body->outputs()) < call.node().num_outputs() ||
      !call.inputs()[0].is_sequence()) {
    return Invalid("it needs a sequence and a body that fits");
  }
  const size_t length = call.inputs()[0].sequence().size();
  History history(*body, body->outputs().size());
  for (size_t step = 0; step < length; ++step) {
    Data arguments(call.inputs().begin(), call.inputs().end());
    for (Datum& argument : arguments) {
      if (!argument.is_sequence()) continue;
      if (argument.sequence().size() != length) return Invalid("its sequences differ in length");
      argument = Datum(argument.sequence()[step]);
    }
    FOLDC_ASSIGN_OR_RETURN(Data outputs,
                           call.EvaluateTurn(*body, arguments, static_cast<int64_t>(step)));
    FOLDC_RETURN_IF_ERROR(history.Record(outputs));
  }
  for (int i = 0; i < call.node().num_outputs(); ++i)
    FOLDC_RETURN_IF_ERROR(call.Return(Datum(std::move(history.slices(i))), i));
  return absl::OkStatus();
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"If", 1, If, Role::kBranches},
    {"Loop", 0, Loop, kAnyData, Role::kBranches},
    {"Scan", 0, Scan, kAnyTensors, Role::kBranches},
    {"SequenceMap", 1, SequenceMap, kAnyData},
});

}  // namespace

Kernels ControlFlowKernels() { return kKernels; }

}  // namespace foldc
