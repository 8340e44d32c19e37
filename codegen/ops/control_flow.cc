#include "codegen/ops/control_flow.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "codegen/ops/translate.h"
#include "compiler/infer/control_flow.h"
#include "compiler/ops/control_flow.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

bool IsWanted(const Value* output) { return output != nullptr && output->is_used(); }

bool HasOneElement(const Value* value) {
  return value == nullptr || (value->type().StaticShape() && Count(ShapeOf(*value)) == 1);
}

// A store at every point of a shape, in terms of AxesOf(shape).
struct Move {
  Dims shape;
  Store store;
};

// Moves in which none reads what another writes. A few of them share a launch.
class Moves {
 public:
  explicit Moves(StageBuilder& builder) : builder_(&builder) {}

  // To a field of one element.
  void Set(FieldId target, Expr value) {
    const Dims& shape = builder_->field(target).shape;
    moves_.push_back({shape, {.field = target, .index = AxesOf(shape), .value = value}});
  }

  void Copy(FieldId target, FieldId source) { Put(target, AxesOf(ShapeOf(source)), source); }

  void Put(FieldId target, Exprs index, FieldId source) {
    const Dims& shape = ShapeOf(source);
    if (Count(shape).Is(0) || target == source) return;
    moves_.push_back({shape,
                      {.field = target,
                       .index = std::move(index),
                       .value = builder_->Load(source, AxesOf(shape))}});
  }

  void Finish() && {
    constexpr size_t kMovesPerLaunch = 8;
    std::ranges::stable_sort(moves_, std::greater(),
                             [](const Move& move) { return Count(move.shape).Fixed(); });
    for (size_t first = 0; first < moves_.size(); first += kMovesPerLaunch) {
      AddStage(absl::MakeConstSpan(moves_).subspan(first, kMovesPerLaunch));
    }
  }

 private:
  const Dims& ShapeOf(FieldId id) const { return builder_->field(id).shape; }

  // The largest comes first.
  void AddStage(absl::Span<const Move> moves) {
    const Exprs axes = AxesOf({Count(moves[0].shape)});
    Stage stage{.work = MapStage{axes}};
    for (const auto& [shape, store] : moves) {
      Substitution flat(AxesOf(shape), Unflatten(axes[0], shape));
      stage.stores.push_back({.field = store.field,
                              .index = flat(store.index),
                              .value = flat(store.value),
                              .guard = Below(axes[0], Count(shape))});
    }
    builder_->Add(std::move(stage));
  }

  StageBuilder* builder_;
  std::vector<Move> moves_;
};

void AddFlow(StageBuilder& builder, Flow flow) { builder.Add({.work = std::move(flow)}); }

absl::Status AddIf(StageBuilder& builder, AddBody add_body) {
  const auto add_branch = [&](std::string_view name) -> absl::Status {
    FOLDC_ASSIGN_OR_RETURN(const std::vector<FieldId> results,
                           add_body(*builder.node().subgraph(name), {}));
    Moves moves(builder);
    for (int i = 0; i < builder.node().num_outputs(); ++i) {
      if (IsWanted(builder.node().output(i))) moves.Copy(builder.output(i), results[i]);
    }
    std::move(moves).Finish();
    return absl::OkStatus();
  };
  const int otherwise = builder.NewLabel();
  const int end = builder.NewLabel();
  AddFlow(builder,
          {.kind = Flow::Kind::kJumpIfFalse, .label = otherwise, .read = builder.input(0)});
  FOLDC_RETURN_IF_ERROR(add_branch("then_branch"));
  AddFlow(builder, {.kind = Flow::Kind::kJump, .label = end});
  AddFlow(builder, {.label = otherwise});
  FOLDC_RETURN_IF_ERROR(add_branch("else_branch"));
  AddFlow(builder, {.label = end});
  return absl::OkStatus();
}

// What Loop and Scan have in common.
struct Iteration {
  const Graph* body = nullptr;
  int num_carried = 0;
  int first_input = 0;   // Of the carried values, among the node's and the body's inputs.
  int first_result = 0;  // Of them, among the body's outputs.
  std::optional<int64_t> trips;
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
                   .trips = TripCount(node),
                   .stacked = std::vector<ScanAxis>(view.num_stacked)};
}

// Each iteration runs the body; a launch that counts it and stacks its results; and one that copies
// the carried results over the state, which the body has finished reading by then.
class LoopBuilder {
 public:
  LoopBuilder(StageBuilder& builder, Iteration loop)
      : builder_(builder),
        node_(builder.node()),
        loop_(std::move(loop)),
        counter_(builder.Temporary(DType::kInt64,
                                   node_.Is("Loop") ? ShapeOf(*loop_.body->inputs()[0]) : Dims())) {
    // The host counts what it can, and so need not wait for the device.
    if (loop_.trips.value_or(INT64_MAX) > std::numeric_limits<uint32_t>::max())
      goes_on_ = builder.Temporary(DType::kBool, {});
  }

  absl::Status Run(AddBody add_body) && {
    Start();
    if (loop_.trips == 0) return absl::OkStatus();
    const int top = builder_.NewLabel();
    const int end = builder_.NewLabel();
    AddFlow(builder_, {.label = top});
    if (goes_on_)
      AddFlow(builder_, {.kind = Flow::Kind::kJumpIfFalse, .label = end, .read = *goes_on_});
    FOLDC_ASSIGN_OR_RETURN(const std::vector<FieldId> results, add_body(*loop_.body, Arguments()));
    FOLDC_RETURN_IF_ERROR(Advance(results));
    AddFlow(builder_, {.kind = goes_on_ ? Flow::Kind::kJump : Flow::Kind::kRepeat,
                       .label = top,
                       .size = loop_.trips.value_or(0)});
    AddFlow(builder_, {.label = end});
    return absl::OkStatus();
  }

 private:
  Expr ValueOf(FieldId id) const { return builder_.Load(id, AxesOf(builder_.field(id).shape)); }

  FieldId TemporaryLike(FieldId id) {
    return builder_.Temporary(builder_.field(id).dtype, builder_.field(id).shape);
  }

  Expr GoesOn(Expr condition, Expr trips_done) const {
    if (!builder_.has(0)) return condition;
    return And(condition, Less(trips_done, ValueOf(builder_.input(0))));
  }

  // This iteration's place on a scanned or stacked axis.
  Expr Position(const ScanAxis& along) const {
    const int64_t last = loop_.trips.value_or(1) - 1;
    const Expr trip = ToIndex(ValueOf(counter_), 0, last);
    return along.reversed ? last - trip : trip;
  }

  void Start() {
    Moves moves(builder_);
    const Expr none = Zero(DType::kInt64);
    moves.Set(counter_, none);
    if (goes_on_) {
      const Expr first =
          builder_.has(1) ? ValueOf(builder_.input(1)) : IntegerLiteral(DType::kBool, 1);
      moves.Set(*goes_on_, GoesOn(first, none));
    }
    for (int i = 0; i < loop_.num_carried; ++i) {
      const FieldId first = builder_.input(loop_.first_input + i);
      state_.push_back(IsWanted(node_.output(i)) ? builder_.output(i) : TemporaryLike(first));
      moves.Copy(state_.back(), first);
    }
    std::move(moves).Finish();
  }

  std::vector<FieldId> Arguments() {
    std::vector<FieldId> arguments = state_;
    if (node_.Is("Loop")) {
      const Tensor yes =
          MakeScalar(DType::kBool, 1).Reshaped(FixedShape(ShapeOf(*loop_.body->inputs()[1])));
      arguments.insert(arguments.begin(), {counter_, builder_.Constant(yes)});
    }
    for (const ScanAxis& along : loop_.scanned) {
      const auto input = static_cast<int>(arguments.size());
      Dims shape = builder_.shape(input);
      shape.erase(shape.begin() + along.axis);
      arguments.push_back(builder_.Temporary(builder_.dtype(input), shape));
      builder_.Map(arguments.back(), [&](Exprs index) {
        index.insert(index.begin() + along.axis, Position(along));
        return builder_.In(input, std::move(index));
      });
    }
    return arguments;
  }

  absl::Status Stack(absl::Span<const FieldId> results, Moves& moves) const {
    for (int i = loop_.num_carried; i < node_.num_outputs(); ++i) {
      if (!IsWanted(node_.output(i))) continue;
      const ScanAxis& along = loop_.stacked[i - loop_.num_carried];
      Exprs index = AxesOf(builder_.field(results[i]).shape);
      FOLDC_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(along.axis, std::ssize(index) + 1));
      index.insert(index.begin() + axis, Position(along));
      moves.Put(builder_.output(i), std::move(index), results[i]);
    }
    return absl::OkStatus();
  }

  absl::Status Advance(absl::Span<const FieldId> outputs) {
    const absl::Span<const FieldId> results = outputs.subspan(loop_.first_result);
    Moves collect(builder_);
    Moves carry(builder_);
    const Expr trips_done = Add(ValueOf(counter_), IntegerLiteral(DType::kInt64, 1));
    const FieldId next_counter = builder_.Pin(TemporaryLike(counter_));
    collect.Set(next_counter, trips_done);
    carry.Copy(counter_, next_counter);
    if (goes_on_) collect.Set(*goes_on_, GoesOn(ValueOf(outputs[0]), trips_done));
    FOLDC_RETURN_IF_ERROR(Stack(results, collect));
    for (int i = 0; i < loop_.num_carried; ++i) {
      FieldId next = results[i];
      const bool is_overwritten = next == counter_ || std::ranges::count(state_, next) > 0;
      if (is_overwritten && next != state_[i]) {
        next = TemporaryLike(next);
        collect.Copy(next, results[i]);
      }
      carry.Copy(state_[i], builder_.Pin(next));
    }
    std::move(collect).Finish();
    std::move(carry).Finish();
    return absl::OkStatus();
  }

  StageBuilder& builder_;
  const Node& node_;
  Iteration loop_;
  FieldId counter_;
  std::optional<FieldId> goes_on_;
  std::vector<FieldId> state_;
};

absl::Status CheckIf(const Node& node) {
  const bool is_static = std::ranges::all_of(node.outputs(), [](const Value* output) {
    return !IsWanted(output) || output->type().StaticShape();
  });
  if (is_static && HasOneElement(node.input(0))) return absl::OkStatus();
  return WithRemedy(Declined("its condition is only known at run time, and its branches do not "
                             "give tensors of one known shape"),
                    "make the input that decides it a constant with --input-value");
}

// Whether the body of a Loop never says to stop.
bool AlwaysGoesOn(const Graph& body) {
  const Value* again = body.outputs()[0];
  if (const Node* copy = again->ProducedBy("Identity")) again = copy->input(0);
  return again == body.inputs()[1] || again->ConstantInts() == Ints{1};
}

absl::Status CheckIteration(const Node& node) {
  FOLDC_ASSIGN_OR_RETURN(const Iteration loop, ReadIteration(node));
  const auto unless_unrolled = [](const absl::Status& status) {
    return WithRemedy(status, "make the input that limits it a constant with --input-value");
  };
  for (int i = 0; i < loop.num_carried; ++i) {
    const Value* first = node.input(loop.first_input + i);
    if (first == nullptr) return Invalid("a carried value has no start");
    const Type& next = loop.body->outputs()[loop.first_result + i]->type();
    if (!next.StaticShape() || next.StaticShape() != first->type().StaticShape() ||
        next.dtype != first->dtype()) {
      return unless_unrolled(Declined("its carried value ", Quoted(first->name()),
                                      " is not a tensor of one known shape in all iterations"));
    }
  }
  for (int i = loop.num_carried; i < node.num_outputs() && !loop.trips; ++i) {
    if (!IsWanted(node.output(i))) continue;
    return unless_unrolled(Declined("the length of its stacked output ",
                                    Quoted(node.output(i)->name()), " depends on the data"));
  }
  if (!node.Is("Loop")) return absl::OkStatus();
  if (!std::ranges::all_of(ValueSpan{node.input(0), node.input(1), loop.body->outputs()[0]},
                           HasOneElement)) {
    return Declined("its limit or a condition is not known to be one element");
  }
  if (node.input(0) == nullptr && AlwaysGoesOn(*loop.body))
    return Declined("it has no limit, and its body never says to stop");
  return absl::OkStatus();
}

}  // namespace

bool IsControlFlow(const Node& node) { return node.Is("If") || node.Is("Loop") || node.Is("Scan"); }

absl::Status CheckControlFlow(const Node& node) {
  return node.Is("If") ? CheckIf(node) : CheckIteration(node);
}

absl::Status AddControlFlow(StageBuilder& builder, AddBody add_body) {
  if (builder.node().Is("If")) return AddIf(builder, add_body);
  FOLDC_ASSIGN_OR_RETURN(Iteration loop, ReadIteration(builder.node()));
  return LoopBuilder(builder, std::move(loop)).Run(add_body);
}

void PinAcrossJumps(Pipeline& pipeline) {
  const std::vector<int> blocks = pipeline.Blocks();
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) {
    Field& field = pipeline.field(id);
    if (!field.is_temporary() || field.writers.empty() || field.readers.empty()) continue;
    const StageId last = std::max(*field.writers.rbegin(), *field.readers.rbegin());
    if (blocks[*field.writers.begin()] != blocks[last]) field.role = Field::Role::kPinned;
  }
}

}  // namespace foldc
