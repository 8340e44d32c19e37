#include "runtime/plan/state_shape.h"

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/plan/size_table.h"

namespace foldc::runtime {
namespace {

struct FirstSize {
  enum class Kind : uint8_t { kNumber, kShared, kEmpty, kUndecided };
  Kind kind = Kind::kNumber;
  int64_t number = 0;
  size_t input = 0;  // Of kShared.
  size_t axis = 0;
};

std::optional<FirstSize> SharedSize(const Signature& signature, const std::vector<StatePair>& state,
                                    SizeId size) {
  for (size_t input = 0; input < signature.inputs.size(); ++input) {
    const std::vector<SizeId>& sizes = signature.inputs[input].sizes;
    const auto found = std::find(sizes.begin(), sizes.end(), size);
    const auto carries = [&](const StatePair& pair) { return pair.input == input; };
    if (found == sizes.end() || std::any_of(state.begin(), state.end(), carries)) continue;
    return FirstSize{FirstSize::Kind::kShared, 0, input,
                     static_cast<size_t>(found - sizes.begin())};
  }
  return std::nullopt;
}

FirstSize SizeByPorts(const Signature& signature, const std::vector<StatePair>& state,
                      const StatePair& pair, size_t axis) {
  using Kind = FirstSize::Kind;
  const Port& input = signature.inputs[pair.input];
  const Port& output = signature.outputs[pair.output];
  if (input.shape[axis] >= 0) return {Kind::kNumber, input.shape[axis]};
  if (const auto shared = SharedSize(signature, state, input.sizes[axis])) return *shared;
  if (output.shape[axis] >= 0) return {Kind::kNumber, output.shape[axis]};
  if (output.sizes[axis] == input.sizes[axis]) {
    return {input.largest[axis] < 0 ? Kind::kUndecided : Kind::kNumber, input.largest[axis]};
  }
  // A cache's new length may be that of a mask. Its batch comes before it.
  const auto shared = SharedSize(signature, state, output.sizes[axis]);
  return shared && (!pair.appends || axis == 0) ? *shared : FirstSize{Kind::kEmpty};
}

// The free first axis of the first input that is not state.
std::optional<FirstSize> BatchSize(const Signature& signature,
                                   const std::vector<StatePair>& state) {
  for (const Port& input : signature.inputs) {
    if (input.shape.size() < 2 || input.shape[0] >= 0) continue;
    if (const auto shared = SharedSize(signature, state, input.sizes[0])) return shared;
  }
  return std::nullopt;
}

// Whether `size` is larger than the inputs' free sizes when those are all equal.
bool SurelyGrows(const Signature& signature, SizeId size) {
  constexpr int64_t kAnySize = 2;
  InputShapes shapes;
  for (const Port& input : signature.inputs) {
    std::vector<int64_t>& shape = shapes.emplace_back(input.shape);
    std::replace(shape.begin(), shape.end(), int64_t{-1}, kAnySize);
  }
  SizeTable table(signature);
  table.Evaluate(shapes);
  return table[size] > kAnySize;
}

// The state of a model with a free batch has one too. Where no name says which axis that is, it is
// the first that is left open, unless the run adds to it.
FirstSize FirstSizeOf(const Signature& signature, const std::vector<StatePair>& state,
                      const StatePair& pair, size_t axis) {
  using Kind = FirstSize::Kind;
  const FirstSize size = SizeByPorts(signature, state, pair, axis);
  if (size.kind == Kind::kNumber || size.kind == Kind::kShared) return size;
  const Port& output = signature.outputs[pair.output];
  for (size_t other = 0; other < output.shape.size(); ++other) {
    const Kind kind = SizeByPorts(signature, state, pair, other).kind;
    if (kind == Kind::kShared || (other < axis && kind != Kind::kNumber)) return size;
  }
  const std::optional<FirstSize> batch = BatchSize(signature, state);
  return batch && !SurelyGrows(signature, output.sizes[axis]) ? *batch : size;
}

}  // namespace

void CheckStatePair(const Plan& plan, const std::vector<StatePair>& state, const StatePair& pair) {
  for (const Signature& signature : plan.signatures) {
    if (pair.input >= signature.inputs.size() || pair.output >= signature.outputs.size()) {
      return Fail("the model has no such output or input");
    }
    const Port& from = signature.outputs[pair.output];
    const Port& to = signature.inputs[pair.input];
    const bool may_fit =
        IsFree(from) || IsFree(to)
            ? std::equal(from.shape.begin(), from.shape.end(), to.shape.begin(), to.shape.end(),
                         [](int64_t a, int64_t b) { return a < 0 || b < 0 || a == b; })
            : from.bytes == to.bytes;
    if (from.dtype != to.dtype || !may_fit) {
      return Fail("output \"" + from.name + "\" " + DimsText(from) + " and input \"" + to.name +
                  "\" " + DimsText(to) + " differ in type or size");
    }
  }
  for (const StatePair& other : state) {
    if (other.input == pair.input || other.output == pair.output) {
      return Fail("that output or input is carried already");
    }
  }
}

void SetFirstShape(const Signature& signature, const std::vector<StatePair>& state,
                   const StatePair& pair, InputShapes& shapes) {
  std::vector<int64_t>& shape = shapes[pair.input];
  shape.resize(signature.inputs[pair.input].shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const FirstSize size = FirstSizeOf(signature, state, pair, axis);
    if (size.kind == FirstSize::Kind::kUndecided) {
      return Fail("nothing decides " + DescribeAxis(signature, pair.input, axis) +
                  ", which is state; pin it with --dim, or give that input in the first call");
    }
    // An input of the wrong rank is refused later.
    const std::vector<int64_t>& other = shapes[size.input];
    const bool is_shared = size.kind == FirstSize::Kind::kShared && size.axis < other.size();
    shape[axis] = is_shared ? other[size.axis] : size.number;
  }
}

std::optional<size_t> LengthAxis(const Signature& signature, const std::vector<StatePair>& state,
                                 const StatePair& pair) {
  for (size_t axis = 0; axis < signature.inputs[pair.input].shape.size(); ++axis) {
    if (FirstSizeOf(signature, state, pair, axis).kind == FirstSize::Kind::kEmpty) return axis;
  }
  return std::nullopt;
}

}  // namespace foldc::runtime
