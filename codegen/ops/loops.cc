// Loop and Scan.
#include <algorithm>
#include <limits>
#include <optional>

#include "codegen/ops/control_flow.h"
#include "codegen/ops/moves.h"
#include "codegen/ops/translate.h"
#include "compiler/infer/control_flow.h"
#include "compiler/ops/control_flow.h"

namespace foldc {
namespace {

// What Loop and Scan have in common.
struct Iteration {
  const Graph* body = nullptr;
  int num_carried = 0;
  int first_input = 0;   // Of the carried values, among the node's and the body's inputs.
  int first_result = 0;  // Of them, among the body's outputs.
  Dim trips;             // Unknown if the data decides.
  std::vector<ScanAxis> scanned;
  std::vector<ScanAxis> stacked;
};

absl::StatusOr<Iteration> ReadIteration(const Node& node) {
  if (node.Is("Scan")) {
    FOLDC_ASSIGN_OR_RETURN(const ScanView view, ReadScan(node));
    return Iteration{.body = view.body,
                     .num_carried = view.num_carried,
                     .trips = view.length,
                     .scanned = view.inputs,
                     .stacked = view.outputs};
  }
  FOLDC_ASSIGN_OR_RETURN(const LoopView view, ReadLoop(node));
  return Iteration{.body = view.body,
                   .num_carried = view.num_carried,
                   .first_input = 2,
                   .first_result = 1,
                   .trips = Trips(node),
                   .stacked = std::vector<ScanAxis>(view.num_stacked)};
}

// Each turn runs the body; a launch that counts it and stacks its results; and one that copies the
// carried results over the state, which the body has finished reading by then. The host sets the
// sizes that grow before each of the two.
class LoopBuilder {
 public:
  LoopBuilder(StageBuilder& builder, Iteration loop, DimSpan late, Scope& scope)
      : builder_(builder),
        node_(builder.node()),
        scope_(scope),
        loop_(std::move(loop)),
        late_(late),
        counter_(builder.Temporary(DType::kInt64,
                                   node_.Is("Loop") ? ShapeOf(*loop_.body->inputs()[0]) : Dims())),
        varying_(NewSizesOf(loop_.body->inputs(), scope)) {
    scope.Learn(varying_);
    // The host counts what it can, and so need not wait for the device.
    if (!scope.IsKnown(loop_.trips) || loop_.trips.number() > std::numeric_limits<uint32_t>::max())
      goes_on_ = builder.Temporary(DType::kBool, {});
    for (int i = loop_.num_carried; i < node_.num_outputs(); ++i) {
      if (!IsWanted(node_.output(i))) continue;
      const ScanAxis& along = loop_.stacked[i - loop_.num_carried];
      const int rank = node_.output(i)->rank();
      stacks_.push_back(
          {i, static_cast<int>(along.axis + (along.axis < 0 ? rank : 0)), along.reversed});
      const auto is_late = [&](const Dim& size) { return std::ranges::count(late_, size) > 0; };
      if (std::ranges::any_of(builder.output_shape(i), is_late)) turns_ = Dim::Fresh();
    }
  }

  absl::Status Run() && {
    Start();
    if (!loop_.trips.Is(0)) FOLDC_RETURN_IF_ERROR(Repeat());
    End();
    return absl::OkStatus();
  }

 private:
  struct Stack {
    int output;
    int axis;
    bool reversed;
  };

  const Dims& shape(FieldId id) const { return builder_.field(id).shape; }
  Expr ValueOf(FieldId id) const { return builder_.Load(id, AxesOf(shape(id))); }
  void AddFlow(Flow flow) { builder_.Add({.work = std::move(flow)}); }

  FieldId TemporaryLike(FieldId id) {
    return builder_.Temporary(builder_.field(id).dtype, shape(id));
  }

  Expr GoesOn(Expr condition, Expr trips_done) const {
    return builder_.has(0) ? And(condition, Less(trips_done, ValueOf(builder_.input(0))))
                           : condition;
  }

  // This turn's place on a scanned or stacked axis.
  Expr Position(const Dim& length, bool reversed) const {
    const Expr trip = ToIndex(ValueOf(counter_), 0, length - 1);
    return reversed ? Expr(length - 1) - trip : trip;
  }

  // Gives the stacks `turns` slices, of the shapes of `results` or else empty.
  void SizeStacks(const Dim& turns, absl::Span<const FieldId> results, LateSizes& sizes) const {
    if (!turns_) return;
    sizes.Set(*turns_, turns);
    for (const Stack& stack : stacks_) {
      const Dims& whole = builder_.output_shape(stack.output);
      Dims wanted = results.empty() ? Dims(whole.size() - 1, 0) : shape(results[stack.output]);
      wanted.insert(wanted.begin() + stack.axis, goes_on_ ? turns : loop_.trips);
      sizes.SetShape(whole, late_, wanted);
      for (int axis = 0; !results.empty() && axis < std::ssize(whole); ++axis) {
        if (axis == stack.axis) continue;
        const Dim change = (wanted[axis] - whole[axis]) * *turns_;
        for (const Dim& margin : {change, 0 - change}) {
          builder_.Require(margin, "it stacks slices of sizes {} and {}",
                           {whole[axis], wanted[axis]});
        }
      }
    }
  }

  void Start() {
    for (size_t i = 0; i < loop_.scanned.size(); ++i) {
      builder_.RequireEqual(
          builder_.shape(loop_.num_carried + static_cast<int>(i))[loop_.scanned[i].axis],
          loop_.trips, "it scans lengths {} and {}");
    }
    LateSizes sizes;
    for (int i = 0; i < loop_.num_carried; ++i) {
      const FieldId first = builder_.input(loop_.first_input + i);
      const Dims held = ShapeOf(*loop_.body->inputs()[loop_.first_input + i]);
      const bool is_output = IsWanted(node_.output(i)) && builder_.output_shape(i) == held;
      state_.push_back(is_output ? builder_.output(i)
                                 : builder_.Temporary(builder_.field(first).dtype, held));
      sizes.SetShape(held, varying_, shape(first));
    }
    SizeStacks(0, {}, sizes);
    std::move(sizes).Finish(builder_);

    Moves moves(builder_);
    const Expr none = Zero(DType::kInt64);
    moves.Set(counter_, none);
    if (goes_on_) {
      const Expr first =
          builder_.has(1) ? ValueOf(builder_.input(1)) : IntegerLiteral(DType::kBool, 1);
      moves.Set(*goes_on_, GoesOn(first, none));
    }
    for (int i = 0; i < loop_.num_carried; ++i)
      moves.Copy(state_[i], builder_.input(loop_.first_input + i));
    std::move(moves).Finish();
  }

  absl::Status Repeat() {
    const int top = builder_.NewLabel();
    const int end = builder_.NewLabel();
    if (!goes_on_ && !loop_.trips.is_number())
      AddFlow({.kind = Flow::Kind::kJumpIfFalse, .label = end, .size = loop_.trips});
    AddFlow({.label = top});
    if (goes_on_) AddFlow({.kind = Flow::Kind::kJumpIfFalse, .label = end, .read = *goes_on_});
    FOLDC_ASSIGN_OR_RETURN(const std::optional<std::vector<FieldId>> results,
                           scope_.AddBody(*loop_.body, Arguments(), counter_));
    if (results) Advance(*results);
    AddFlow(goes_on_ ? Flow{.kind = Flow::Kind::kJump, .label = top}
                     : Flow{.kind = Flow::Kind::kRepeat, .label = top, .size = loop_.trips});
    AddFlow({.label = end});
    return absl::OkStatus();
  }

  std::vector<FieldId> Arguments() {
    std::vector<FieldId> arguments = state_;
    if (node_.Is("Loop")) {
      const Shape single = FixedShape(ShapeOf(*loop_.body->inputs()[1]));
      arguments.insert(arguments.begin(),
                       {counter_, builder_.Constant(MakeScalar(DType::kBool, 1).Reshaped(single))});
    }
    for (const ScanAxis& along : loop_.scanned) {
      const auto input = static_cast<int>(arguments.size());
      Dims slice = builder_.shape(input);
      const Expr position = Position(slice[along.axis], along.reversed);
      slice.erase(slice.begin() + along.axis);
      arguments.push_back(builder_.Temporary(builder_.dtype(input), slice));
      builder_.Map(arguments.back(), [&](Exprs index) {
        index.insert(index.begin() + along.axis, position);
        return builder_.In(input, std::move(index));
      });
    }
    return arguments;
  }

  // Where carried value `index` waits until the state may be overwritten. A result whose shape is
  // in terms of the state's sizes moves to a field with sizes of its own.
  FieldId Waiting(int index, FieldId result, LateSizes& sizes) {
    Dims own = shape(result);
    for (Dim& size : own) {
      const auto varies = [&](const Dim& root) { return std::ranges::count(varying_, root) > 0; };
      if (std::ranges::none_of(size.Roots(), varies)) continue;
      const Dim kept = Dim::Fresh();
      sizes.Set(kept, size);
      size = kept;
    }
    const bool is_overwritten =
        result != state_[index] && (result == counter_ || std::ranges::count(state_, result) > 0);
    if (!is_overwritten && own == shape(result)) return result;
    return builder_.Temporary(builder_.field(result).dtype, own);
  }

  void Advance(absl::Span<const FieldId> outputs) {
    const absl::Span<const FieldId> results = outputs.subspan(loop_.first_result);
    LateSizes grown;
    SizeStacks(turns_.value_or(0) + 1, results, grown);
    std::vector<FieldId> next;
    next.reserve(loop_.num_carried);
    for (int i = 0; i < loop_.num_carried; ++i) next.push_back(Waiting(i, results[i], grown));
    std::move(grown).Finish(builder_);

    Moves collect(builder_);
    const Expr trips_done = Add(ValueOf(counter_), IntegerLiteral(DType::kInt64, 1));
    const FieldId next_counter = builder_.Pin(TemporaryLike(counter_));
    collect.Set(next_counter, trips_done);
    if (goes_on_) collect.Set(*goes_on_, GoesOn(ValueOf(outputs[0]), trips_done));
    for (const auto [output, axis, reversed] : stacks_) {
      collect.Put(builder_.output(output), axis,
                  Position(builder_.output_shape(output)[axis], reversed), results[output]);
    }
    for (int i = 0; i < loop_.num_carried; ++i) collect.Copy(builder_.Pin(next[i]), results[i]);
    std::move(collect).Finish();

    LateSizes carried;
    for (int i = 0; i < loop_.num_carried; ++i)
      carried.SetShape(shape(state_[i]), varying_, shape(next[i]));
    std::move(carried).Finish(builder_);
    Moves carry(builder_);
    carry.Copy(counter_, next_counter);
    for (int i = 0; i < loop_.num_carried; ++i) carry.Copy(state_[i], next[i]);
    std::move(carry).Finish();
  }

  void End() {
    std::vector<int> wanted;
    LateSizes sizes;
    for (int i = 0; i < std::min(loop_.num_carried, node_.num_outputs()); ++i) {
      if (!IsWanted(node_.output(i))) continue;
      wanted.push_back(i);
      sizes.SetShape(builder_.output_shape(i), late_, shape(state_[i]));
    }
    std::move(sizes).Finish(builder_);
    Moves moves(builder_);
    for (const int i : wanted) moves.Copy(builder_.output(i), state_[i]);
    std::move(moves).Finish();
  }

  StageBuilder& builder_;
  const Node& node_;
  Scope& scope_;
  Iteration loop_;
  DimSpan late_;  // Of the node's outputs.
  FieldId counter_;
  Dims varying_;  // Of the state.
  std::optional<FieldId> goes_on_;
  std::optional<Dim> turns_;  // How many are stacked, if a stack has a late size.
  std::vector<Stack> stacks_;
  std::vector<FieldId> state_;
};

// Whether the body of a Loop never says to stop.
bool AlwaysGoesOn(const Graph& body) {
  const Value* again = body.outputs()[0];
  if (const Node* copy = again->ProducedBy("Identity")) again = copy->input(0);
  return again == body.inputs()[1] || again->ConstantInts() == Ints{1};
}

}  // namespace

absl::Status CheckLoop(const Node& node) {
  FOLDC_ASSIGN_OR_RETURN(const Iteration loop, ReadIteration(node));
  for (int i = 0; i < loop.num_carried; ++i) {
    const Value* first = node.input(loop.first_input + i);
    if (first == nullptr) return Invalid("a carried value has no start");
    const Value& held = *loop.body->inputs()[loop.first_input + i];
    const Value& next = *loop.body->outputs()[loop.first_result + i];
    if (held.rank() < 0 || (next.rank() >= 0 && next.dtype() != first->dtype())) {
      return WithRemedy(Declined("its carried value ", Quoted(first->name()),
                                 " is not known to be a tensor of one rank in all turns"),
                        "make the input that limits it a constant with --input-value");
    }
  }
  if (!node.Is("Loop")) return absl::OkStatus();
  if (!std::ranges::all_of(ValueSpan{node.input(0), node.input(1), loop.body->outputs()[0]},
                           IsAbsentOrSingle)) {
    return Declined("its limit or a condition is not known to be one element");
  }
  if (node.input(0) == nullptr && AlwaysGoesOn(*loop.body))
    return Declined("it has no limit, and its body never says to stop");
  return absl::OkStatus();
}

absl::Status AddLoop(StageBuilder& builder, DimSpan late, Scope& scope) {
  FOLDC_ASSIGN_OR_RETURN(Iteration loop, ReadIteration(builder.node()));
  return LoopBuilder(builder, std::move(loop), late, scope).Run();
}

}  // namespace foldc
