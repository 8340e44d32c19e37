// How often a Loop runs. Exporters write `for` as a counter that the body compares with a bound.
#include <algorithm>
#include <vector>

#include "compiler/infer/control_flow.h"
#include "compiler/infer/infer.h"
#include "compiler/ops/control_flow.h"

namespace foldc {
namespace {

constexpr int kDeepestExpression = 8;
// Keeps a counter far from overflow.
constexpr int64_t kLargestStep = 1 << 20;

// An integer that is `first` in the first turn, and grows by `step` in each.
struct Line {
  Dim first;
  int64_t step = 0;
};

// A condition holds while all of these are positive.
using Margins = std::vector<Line>;

bool IsIndex(const Value& value) {
  return value.dtype() == DType::kInt32 || value.dtype() == DType::kInt64;
}

bool HasOneElement(const Value& value) {
  return value.type().dims && Count(*value.type().dims).Is(1);
}

// `value`, or the earliest one that it only repeats.
const Value* SourceOf(const Value* value) {
  while (const Node* node = value->producer()) {
    const Value* input = node->input(0);
    if (input == nullptr) break;
    const bool keeps = node->Is("Identity") || node->Is("Squeeze") || node->Is("Unsqueeze") ||
                       node->Is("Reshape") ||
                       (node->Is("Cast") && IsIndex(*input) && IsIndex(*value));
    if (!keeps) break;
    value = input;
  }
  return value;
}

class Counter {
 public:
  Counter(const Node& loop, const Graph& body) : loop_(loop), body_(body), outer_(loop) {}

  // False if the condition has another form.
  bool AddMargins(const Value* condition, bool is_negated, Margins& margins,
                  int depth = kDeepestExpression) const {
    if (const std::optional<Dim> truth = InvariantOf(*condition); truth && truth->is_number()) {
      margins.push_back({is_negated ? 1 - *truth : *truth});
      return true;
    }
    condition = SourceOf(condition);
    if (condition == body_.inputs()[1]) return !is_negated;
    const Node* node = condition->producer();
    if (node == nullptr || depth == 0 || !HasOneElement(*condition)) return false;
    if (node->Is("Not")) return AddMargins(node->input(0), !is_negated, margins, depth - 1);
    if (node->Is(is_negated ? "Or" : "And")) {
      return AddMargins(node->input(0), is_negated, margins, depth - 1) &&
             AddMargins(node->input(1), is_negated, margins, depth - 1);
    }
    const std::optional<Line> margin = MarginOf(*node, is_negated);
    if (margin) margins.push_back(*margin);
    return margin.has_value();
  }

  std::optional<Dim> InvariantOf(const Value& value) const {
    const std::optional<Dims> elements = KnownElements(value);
    if (!elements || elements->size() != 1 || !outer_.Decide(elements->front())) return {};
    return elements->front();
  }

 private:
  std::optional<Line> MarginOf(const Node& comparison, bool is_negated) const {
    const bool is_less = comparison.Is("Less") || comparison.Is("LessOrEqual");
    const bool is_strict = comparison.Is("Less") || comparison.Is("Greater");
    const bool differs = comparison.Is("Equal") && is_negated;
    if (!is_less && !is_strict && !differs && !comparison.Is("GreaterOrEqual")) return {};
    const std::optional<Line> a = LineOf(comparison.input(0));
    const std::optional<Line> b = LineOf(comparison.input(1));
    if (!a || !b || (a->step != 0 && b->step != 0)) return std::nullopt;
    if (a->step != b->step && (MayWrap(*a) || MayWrap(*b))) return std::nullopt;
    const int64_t sign = (differs ? a->step > b->step : is_less != is_negated) ? 1 : -1;
    Line margin = {(b->first - a->first) * sign, (b->step - a->step) * sign};
    if (differs && (margin.step != -1 || !margin.first.SurelyAtLeast(0))) return std::nullopt;
    if (!differs && is_strict == is_negated) margin.first = margin.first + 1;
    return margin;
  }

  // A counter that starts and ends well within 32 bits cannot wrap, whatever it is cast to.
  static bool MayWrap(const Line& line) {
    constexpr int64_t kSafe = int64_t{1} << 30;
    return std::abs(line.step) > kLargestStep ||
           (line.first.is_number() && (line.first.Fixed() > kSafe || line.first.Fixed() < -kSafe));
  }

  std::optional<Line> LineOf(const Value* value, int depth = kDeepestExpression) const {
    if (value == nullptr || !IsIndex(*value) || depth == 0) return std::nullopt;
    if (const std::optional<Dim> invariant = InvariantOf(*value)) return Line{*invariant};
    value = SourceOf(value);
    if (&value->graph() != &body_) return std::nullopt;
    if (value == body_.inputs()[0]) return Line{0, 1};
    if (value->is_graph_input()) return LineOfCarried(*value);
    const Node* node = value->producer();
    if (node == nullptr || (!node->Is("Add") && !node->Is("Sub"))) return std::nullopt;
    const std::optional<Line> a = LineOf(node->input(0), depth - 1);
    const std::optional<Line> b = LineOf(node->input(1), depth - 1);
    if (!a || !b) return std::nullopt;
    const int64_t sign = node->Is("Add") ? 1 : -1;
    return Line{a->first + (b->first * sign), a->step + (b->step * sign)};
  }

  std::optional<Line> LineOfCarried(const Value& input) const {
    const auto index =
        static_cast<int>(std::ranges::find(body_.inputs(), &input) - body_.inputs().begin());
    if (index < 2 || loop_.input(index) == nullptr) return std::nullopt;
    const std::optional<Dim> first = InvariantOf(*loop_.input(index));
    const Value* next = SourceOf(body_.outputs()[index - 1]);
    if (!first) return std::nullopt;
    if (next == &input) return Line{*first};
    const Node* node = next->producer();
    if (node == nullptr || (!node->Is("Add") && !node->Is("Sub"))) return std::nullopt;
    const int side = node->Is("Add") && SourceOf(node->input(1)) == &input ? 1 : 0;
    const std::optional<Dim> step = InvariantOf(*node->input(1 - side));
    if (SourceOf(node->input(side)) != &input || !step || !step->is_number() ||
        step->Fixed() > kLargestStep || step->Fixed() < -kLargestStep) {
      return std::nullopt;
    }
    return Line{*first, node->Is("Add") ? step->Fixed() : -step->Fixed()};
  }

  const Node& loop_;
  const Graph& body_;
  OuterSizes outer_;
};

// How many turns a margin stays positive for.
Dim TurnsOf(const Dim& first, int64_t step) { return Dim::Max(CeilDiv(first, -step), 0); }

}  // namespace

Dim Trips(const Node& loop) {
  const absl::StatusOr<LoopView> view = ReadLoop(loop);
  if (!view.ok()) return {};
  const Counter counter(loop, *view->body);
  std::optional<Dim> trips;
  if (loop.input(0) != nullptr) {
    const std::optional<Dim> limit = counter.InvariantOf(*loop.input(0));
    trips = Dim::Max(limit.value_or(Dim()), 0);
  }
  if (trips == Dim(0) ||
      (loop.input(1) != nullptr && counter.InvariantOf(*loop.input(1)) == Dim(0)))
    return 0;
  if (trips && trips->is_unknown()) return {};
  Margins before;
  Margins after;
  if (loop.input(1) != nullptr && !counter.AddMargins(loop.input(1), false, before)) return {};
  if (!counter.AddMargins(view->body->outputs()[0], false, after)) return {};
  for (const Line& margin : after) {
    if (margin.step == 0 && margin.first.SurelyAtLeast(1)) continue;
    // Without a first condition ONNX ignores the body's, but ONNX Runtime does not.
    if (loop.input(1) == nullptr || (margin.step >= 0 && !(0 - margin.first).SurelyAtLeast(0)))
      return {};
    const Dim earlier = margin.first - margin.step;
    const auto same = std::ranges::find(before, earlier, &Line::first);
    Dim turns = 1;
    if (margin.step < 0 && same != before.end()) {
      turns = TurnsOf(earlier, margin.step);
      before.erase(same);
    } else if (margin.step < 0) {
      turns = TurnsOf(margin.first, margin.step) + 1;
    }
    // Such a limit stands for none.
    trips = !trips || (trips->number() >= INT32_MAX && !turns.is_number())
                ? turns
                : Dim::Min(*trips, turns);
  }
  for (const Line& margin : before) {
    if (trips) trips = *trips * Dim::Min(Dim::Max(margin.first, 0), 1);
  }
  return trips.value_or(Dim());
}

std::optional<int64_t> TripCount(const Node& loop) {
  const Dim trips = Trips(loop);
  return trips.is_number() ? std::optional(trips.Fixed()) : std::nullopt;
}

}  // namespace foldc
