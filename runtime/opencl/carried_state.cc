#include "runtime/opencl/carried_state.h"

#include <algorithm>

#include "runtime/plan/state_shape.h"

namespace foldc::runtime {

CarriedState::CarriedState(const Plan& plan, Workspace& workspace)
    : plan_(plan),
      workspace_(workspace),
      input_count_(workspace.signature().inputs.size()),
      is_carried_(PortCount(workspace.signature())) {
  for (const StatePair& pair : plan.state) Add(pair);
  workspace.OnLateSizes([this] { MakeRoom(); });
}

void CarriedState::Add(const StatePair& pair) {
  CheckStatePair(plan_, pairs_, pair);
  if (Failed()) return;
  pairs_.push_back(pair);
  contents_.emplace_back();
  is_carried_[pair.input] = true;
  is_carried_[OutputPort(pair)] = true;
}

void CarriedState::FillShapes(size_t index, const Dims* given, InputShapes& shapes) const {
  const Signature& signature = plan_.signatures[index];
  for (size_t i = 0; i < pairs_.size(); ++i) {
    const size_t input = pairs_[i].input;
    if (given != nullptr && given[input].dims != nullptr) continue;
    if (contents_[i].place != Content::Place::kNowhere && IsFree(signature.inputs[input])) {
      shapes[input] = contents_[i].shape;
    } else {
      SetFirstShape(signature, pairs_, pairs_[i], shapes);
    }
  }
}

void CarriedState::Balance() {
  for (const StatePair& pair : pairs_) {
    workspace_.GrowOwn(pair.input, workspace_.own(OutputPort(pair)).bytes(), Growth::kExact);
    workspace_.GrowOwn(OutputPort(pair), workspace_.own(pair.input).bytes(), Growth::kExact);
  }
}

void CarriedState::Advance() {
  for (size_t i = 0; i < pairs_.size(); ++i) {
    if (contents_[i].place != Content::Place::kOutput) continue;
    workspace_.SwapOwn(pairs_[i].input, OutputPort(pairs_[i]));
    contents_[i].place = Content::Place::kInput;
  }
}

void CarriedState::Take(size_t port, Content::Place place, Content& content) const {
  content.shape = workspace_.shape(port);
  content.bytes = workspace_.bytes(port);
  content.place = place;
}

// A merged decoder gives empty placeholders for the caches that it leaves as they are.
bool CarriedState::IsReplaced(const StatePair& pair) const {
  return workspace_.bytes(OutputPort(pair)) > 0 && !workspace_.IsGiven(OutputPort(pair));
}

void CarriedState::CheckRoom(const StatePair& pair) const {
  const Signature& signature = workspace_.signature();
  const Port& input = signature.inputs[pair.input];
  if (!IsReplaced(pair) || (!IsFree(input) && !IsFree(signature.outputs[pair.output]))) return;
  const std::vector<int64_t>& shape = workspace_.shape(OutputPort(pair));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (input.shape[axis] >= 0 && shape[axis] != input.shape[axis]) {
      return Fail(DescribePort(signature, OutputPort(pair)) + " has shape " + DimsText(shape) +
                  ", so it cannot become " + DescribePort(signature, pair.input) + " " +
                  DimsText(input));
    }
    if (IsFree(input) && input.largest[axis] >= 0 && shape[axis] > input.largest[axis]) {
      return Fail("the state is full: " + DescribeAxis(signature, pair.input, axis) +
                  " would become " + std::to_string(shape[axis]) +
                  ", but the model was compiled for at most " +
                  std::to_string(input.largest[axis]) +
                  "; reset or rewind the state, or raise the bound of --dim");
    }
  }
}

void CarriedState::MakeRoom() {
  for (const StatePair& pair : pairs_) {
    if (!pair.in_place) continue;
    CheckRoom(pair);
    if (Failed()) return;
    for (const SizeId size : workspace_.signature().inputs[pair.input].room) {
      const int64_t bytes = workspace_.sizes()[size];
      const uint64_t held = workspace_.own(pair.input).bytes();
      if (bytes <= 0 || static_cast<uint64_t>(bytes) <= held) continue;
      workspace_.GrowOwn(pair.input, static_cast<uint64_t>(bytes), Growth::kAhead);
      // Or all caches would be held twice, until their copies have run.
      if (held > 0) Check(clFinish(workspace_.queue()), "grow the state");
    }
  }
}

void CarriedState::BeforeRun(const void* const* written) {
  for (const StatePair& pair : pairs_) CheckRoom(pair);
  MakeRoom();
  if (Failed()) return;
  for (size_t i = 0; i < pairs_.size(); ++i) {
    const size_t input = pairs_[i].input;
    if (written != nullptr && written[input] != nullptr) {
      Take(input, Content::Place::kInput, contents_[i]);
    } else if (contents_[i].place == Content::Place::kNowhere && !workspace_.IsGiven(input)) {
      // Padding leaves gaps in a cache, where a NaN of an earlier sequence would outweigh a mask.
      const Memory& memory = workspace_.own(input);
      EnqueueZeros(
          workspace_.queue(), memory.get(),
          pairs_[i].in_place ? memory.bytes() : static_cast<uint64_t>(workspace_.bytes(input)),
          "reset the state");
    }
  }
}

void CarriedState::AfterRun() {
  for (const StatePair& pair : pairs_) CheckRoom(pair);
  if (Failed()) return;
  for (size_t i = 0; i < pairs_.size(); ++i) {
    if (!IsReplaced(pairs_[i])) continue;
    Take(OutputPort(pairs_[i]),
         pairs_[i].in_place ? Content::Place::kInput : Content::Place::kOutput, contents_[i]);
  }
}

void CarriedState::Reset() {
  for (Content& content : contents_) content.place = Content::Place::kNowhere;
}

std::optional<size_t> CarriedState::RewindAxis(size_t index) const {
  if (!pairs_[index].appends || contents_[index].place == Content::Place::kNowhere) return {};
  const StatePair& pair = pairs_[index];
  const std::optional<size_t> axis = LengthAxis(workspace_.signature(), pairs_, pair);
  return !pair.in_place || axis == static_cast<size_t>(pair.outer_axis) ? axis : std::nullopt;
}

int64_t CarriedState::Length() const {
  for (size_t i = 0; i < pairs_.size(); ++i) {
    if (const auto axis = RewindAxis(i)) return contents_[i].shape[*axis];
  }
  return 0;
}

// Unless the axis is outermost, the rows before it move closer together, into the output's buffer.
void CarriedState::Shorten(size_t index, size_t axis, int64_t length) {
  Content& content = contents_[index];
  const int64_t bytes = content.bytes / content.shape[axis] * length;
  int64_t rows = 1;
  for (size_t outer = 0; outer < axis; ++outer) rows *= content.shape[outer];
  if (bytes > 0 && rows > 1 && !pairs_[index].in_place) {
    const size_t output = OutputPort(pairs_[index]);
    const size_t origin[3] = {};
    const size_t region[3] = {static_cast<size_t>(bytes / rows), static_cast<size_t>(rows), 1};
    workspace_.GrowOwn(output, static_cast<uint64_t>(bytes), Growth::kAhead);
    if (Failed()) return;
    Check(clEnqueueCopyBufferRect(workspace_.queue(), workspace_.own(pairs_[index].input).get(),
                                  workspace_.own(output).get(), origin, origin, region,
                                  static_cast<size_t>(content.bytes / rows), 0, region[0], 0, 0,
                                  nullptr, nullptr),
          "rewind the state");
    if (Failed()) return;
    content.place = Content::Place::kOutput;
  }
  content.shape[axis] = length;
  content.bytes = bytes;
}

void CarriedState::Rewind(int64_t length) {
  if (length < 0 || length > Length()) {
    return Fail("cannot rewind the state to " + std::to_string(length) + " positions: it holds " +
                std::to_string(Length()));
  }
  for (size_t i = 0; i < pairs_.size() && length < Length(); ++i) {
    if (!pairs_[i].appends || contents_[i].place == Content::Place::kNowhere || RewindAxis(i))
      continue;
    return Fail(
        "cannot rewind the state: " + DescribePort(workspace_.signature(), pairs_[i].input) +
        " does not keep its earlier positions; reset the state instead");
  }
  Advance();
  for (size_t i = 0; i < pairs_.size(); ++i) {
    if (Failed()) return;
    const std::optional<size_t> axis = RewindAxis(i);
    if (axis && length < contents_[i].shape[*axis]) Shorten(i, *axis, length);
  }
}

}  // namespace foldc::runtime
