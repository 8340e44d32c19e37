#include "runtime/plan/check.h"

#include <algorithm>
#include <string>

#include "runtime/base/error.h"
#include "runtime/plan/chain_table.h"

namespace foldc::runtime {
namespace {

// Far above any real size, and low enough that sums of many stay within 64 bits.
constexpr int64_t kMostBytes = int64_t{1} << 48;
constexpr size_t kMostAxes = 64;

void Expect(bool holds, const char* what) {
  if (!holds) throw Error(std::string("its plan has a wrong ") + what);
}

template <typename Index, typename List>
void ExpectIndex(Index index, const List& list, const char* what) {
  Expect(static_cast<uint64_t>(index) < list.size(), what);
}

void CheckSize(const Size& size, int64_t position, const Signature& signature) {
  const auto is_earlier = [&](int64_t id) { return id >= 0 && id < position; };
  switch (size.kind) {
    case Size::Kind::kNumber:
    case Size::Kind::kLate:
      return;
    case Size::Kind::kInput:
      ExpectIndex(size.a, signature.inputs, "input of a size");
      return ExpectIndex(size.b, signature.inputs[size.a].shape, "axis of a size");
    case Size::Kind::kAdd:
    case Size::Kind::kMultiply:
    case Size::Kind::kDivide:
    case Size::Kind::kMin:
    case Size::Kind::kMax:
      return Expect(is_earlier(size.a) && is_earlier(size.b), "operand of a size");
    case Size::Kind::kReciprocal:
    case Size::Kind::kShift:
      return Expect(is_earlier(size.a), "operand of a size");
  }
  Expect(false, "kind of size");
}

void CheckSizeChecks(const std::vector<SizeCheck>& checks, const Signature& signature) {
  for (const SizeCheck& check : checks) {
    ExpectIndex(check.margin, signature.sizes, "size in a check");
    for (const SizeId shown : check.shown) ExpectIndex(shown, signature.sizes, "size in a check");
  }
}

void CheckPort(const Port& port, const Signature& signature) {
  const size_t rank = port.shape.size();
  Expect(rank <= kMostAxes && port.bytes <= kMostBytes, "size of a port");
  const int64_t least = port.sizes.empty() ? 0 : -1;
  for (const int64_t size : port.shape) Expect(size >= least && size <= kMostBytes, "shape");
  for (const SizeId size : port.room) ExpectIndex(size, signature.sizes, "size of a port");
  if (port.sizes.empty()) return;
  Expect(port.sizes.size() == rank && port.size_names.size() == rank &&
             port.typical.size() == rank && port.largest.size() == rank,
         "rank of a port");
  for (const SizeId size : port.sizes) ExpectIndex(size, signature.sizes, "size of a port");
  ExpectIndex(port.free_bytes, signature.sizes, "size of a port");
}

void CheckPorts(const std::vector<Port>& ports, const std::vector<DescribedPort>& described,
                const Signature& signature) {
  Expect(ports.size() == described.size(), "number of ports");
  for (size_t i = 0; i < ports.size(); ++i) {
    Expect(ports[i].name == described[i].name && ports[i].dtype == described[i].dtype, "port");
    CheckPort(ports[i], signature);
  }
}

void CheckSignature(const Signature& signature, const Description& description) {
  CheckPorts(signature.inputs, description.inputs, signature);
  CheckPorts(signature.outputs, description.outputs, signature);
  for (size_t id = 0; id < signature.sizes.size(); ++id) {
    CheckSize(signature.sizes[id], static_cast<int64_t>(id), signature);
  }
  CheckSizeChecks(signature.checks, signature);
}

bool SuitsConversion(const Pack& pack) {
  const uint32_t bytes = pack.element_bytes;
  switch (pack.convert) {
    case Pack::Convert::kNone:
      return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
    case Pack::Convert::kFloatToHalf:
    case Pack::Convert::kFloatToTf32:
      return bytes == 4;
  }
  return false;
}

// ApplyPack compares the reach with the real memory; here its arithmetic is kept from overflowing.
void CheckPack(const Pack& pack, const Schedule& schedule, const Plan& plan) {
  ExpectIndex(pack.weight, plan.weight_bytes, "weight in a pack");
  ExpectIndex(pack.allocation, schedule.allocations, "allocation in a pack");
  Expect(SuitsConversion(pack), "element size in a pack");
  Expect(pack.source_offset <= kMostBytes && pack.target_offset <= kMostBytes, "offset in a pack");
  Expect(pack.axes.size() <= kMostAxes, "rank of a pack");
  const Allocation& target = schedule.allocations[pack.allocation];
  double elements = 1;
  for (const Pack::Axis& axis : pack.axes) {
    Expect(axis.size >= 0 && axis.size <= kMostBytes, "axis in a pack");
    const int64_t longest = kMostBytes / std::max<int64_t>(axis.size, 1);
    for (const int64_t stride : {axis.source_stride, axis.target_stride}) {
      Expect(stride >= -longest && stride <= longest, "stride in a pack");
    }
    elements *= static_cast<double>(axis.size);
    Expect(elements <= kMostBytes, "size of a pack");
  }
  Expect(elements <= static_cast<double>(target.bytes) + 4.0 * target.width * target.height,
         "size of a pack");
}

// Checks the steps of one schedule for one signature.
struct StepChecker {
  void CheckArgument(const Argument& argument) const {
    switch (argument.kind) {
      case Argument::Kind::kInput:
        return ExpectIndex(argument.value, signature.inputs, "input in a step");
      case Argument::Kind::kOutput:
        return ExpectIndex(argument.value, signature.outputs, "output in a step");
      case Argument::Kind::kAllocation:
        return ExpectIndex(argument.value, schedule.allocations, "allocation in a step");
      case Argument::Kind::kSize:
        return ExpectIndex(argument.value, signature.sizes, "size in a step");
      case Argument::Kind::kBlockOffset:
        return ExpectIndex(argument.value, blocks, "block in a step");
      case Argument::Kind::kUint:
      case Argument::Kind::kSeed:
        return;
    }
    Expect(false, "kind of argument");
  }

  static bool StartsWithAddress(const std::vector<Argument>& arguments) {
    using Kind = Argument::Kind;
    if (arguments.size() < 2) return false;
    const Kind memory = arguments[0].kind;
    const Kind offset = arguments[1].kind;
    return (memory == Kind::kInput || memory == Kind::kOutput || memory == Kind::kAllocation) &&
           (offset == Kind::kUint || offset == Kind::kBlockOffset || offset == Kind::kSize);
  }

  bool IsLateSize(const Argument& argument) const {
    return argument.kind == Argument::Kind::kSize &&
           signature.sizes[argument.value].kind == Size::Kind::kLate;
  }

  // The arguments' indexes have been checked.
  bool SuitsKind(const Step& step) const {
    const std::vector<Argument>& arguments = step.arguments;
    switch (step.kind) {
      case Step::Kind::kLaunch:
        return step.kernel < schedule.kernels.size();
      case Step::Kind::kJump:
      case Step::Kind::kCheck:
        return true;
      case Step::Kind::kJumpIfFalse:
        return StartsWithAddress(arguments) ||
               (arguments.size() == 1 && arguments[0].kind == Argument::Kind::kSize);
      case Step::Kind::kRepeat:
        return arguments.size() == 1 &&
               (arguments[0].kind == Argument::Kind::kSize || arguments[0].value > 0);
      case Step::Kind::kReadSizes:
        return StartsWithAddress(arguments) &&
               std::all_of(arguments.begin() + 2, arguments.end(),
                           [&](const Argument& argument) { return IsLateSize(argument); });
      case Step::Kind::kSetSizes:
        for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
          if (!IsLateSize(arguments[i]) || arguments[i + 1].kind != Argument::Kind::kSize) {
            return false;
          }
        }
        return arguments.size() % 2 == 0;
    }
    return false;
  }

  void CheckBlocks(const std::vector<Step>& steps) const {
    for (const Block& block : blocks) {
      ExpectIndex(block.allocation, schedule.allocations, "allocation of a block");
      Expect(schedule.allocations[block.allocation].kind == Allocation::Kind::kScratch,
             "allocation of a block");
      ExpectIndex(block.bytes, signature.sizes, "size of a block");
      Expect(block.first_step <= block.last_step && block.last_step <= steps.size(),
             "lifetime of a block");
    }
  }

  void Check(const std::vector<Step>& steps) const {
    for (const Step& step : steps) {
      for (const Argument& argument : step.arguments) CheckArgument(argument);
      Expect(SuitsKind(step), "step");
      Expect(step.target <= (step.kind == Step::Kind::kLaunch ? 0 : steps.size()),
             "target of a jump");
      if (step.free_global != kNoSize) ExpectIndex(step.free_global, signature.sizes, "grid");
      CheckSizeChecks(step.checks, signature);
      for (const int32_t origin : step.origins) ExpectIndex(origin, description.nodes, "node");
    }
  }

  // Its steps have been checked.
  void CheckChain(const Chain& chain, const std::vector<Step>& steps) const {
    constexpr uint32_t kMostTableWords = 8192;
    ExpectIndex(chain.kernel, schedule.kernels, "kernel of a chain");
    Expect(chain.first < chain.end && chain.end <= steps.size(), "steps of a chain");
    Expect(TableWordsOf(chain) <= chain.table_words && chain.table_words <= kMostTableWords,
           "table of a chain");
    for (uint32_t index = chain.first; index < chain.end; ++index) {
      const Step& step = steps[index];
      Expect(step.kind == Step::Kind::kLaunch ||
                 (step.kind == Step::Kind::kRepeat && index + 1 == chain.end),
             "steps of a chain");
    }
    for (const Argument& memory : chain.memories) CheckArgument(memory);
    for (const Chain::Link& link : chain.links) {
      ExpectIndex(link.step, steps, "link of a chain");
      Expect(steps[link.step].local[0] > 0, "link of a chain");
      for (const Argument& word : link.words) CheckArgument(word);
    }
    Expect(!chain.links.empty(), "link of a chain");
  }

  const Description& description;
  const Signature& signature;
  const Schedule& schedule;
  const std::vector<Block>& blocks;
};

void CheckSchedule(const Schedule& schedule, const Plan& plan, const Description& description) {
  for (const uint32_t piece : schedule.prelude) ExpectIndex(piece, plan.sources, "source");
  for (const Kernel& kernel : schedule.kernels) {
    for (const uint32_t piece : kernel.pieces) ExpectIndex(piece, plan.sources, "source");
  }
  for (const Allocation& allocation : schedule.allocations) {
    constexpr uint32_t kLongestSide = 1 << 20;
    Expect(allocation.kind <= Allocation::Kind::kHalfWeightImage &&
               allocation.bytes <= kMostBytes &&
               std::max(allocation.width, allocation.height) <= kLongestSide,
           "allocation");
  }
  for (const Pack& pack : schedule.packs) CheckPack(pack, schedule, plan);
  const size_t count = plan.signatures.size();
  Expect(schedule.steps.size() == count &&
             (schedule.blocks.empty() || schedule.blocks.size() == count),
         "number of shape sets");
  const std::vector<Block> none;
  const auto is_launch = [](const Step& step) { return step.kind == Step::Kind::kLaunch; };
  Expect(std::all_of(schedule.setup.begin(), schedule.setup.end(), is_launch), "step of its setup");
  StepChecker{description, Signature(), schedule, none}.Check(schedule.setup);
  for (size_t i = 0; i < count; ++i) {
    const StepChecker checker{description, plan.signatures[i], schedule,
                              schedule.blocks.empty() ? none : schedule.blocks[i]};
    checker.CheckBlocks(schedule.steps[i]);
    checker.Check(schedule.steps[i]);
    for (const Chain& chain : schedule.chains) {
      ExpectIndex(chain.signature, plan.signatures, "shape set of a chain");
      if (chain.signature == i) checker.CheckChain(chain, schedule.steps[i]);
    }
  }
  for (const Spare& spare : schedule.spares) {
    ExpectIndex(spare.signature, schedule.steps, "shape set of a spare");
    ExpectIndex(spare.step, schedule.steps[spare.signature], "step of a spare");
    Expect(is_launch(schedule.steps[spare.signature][spare.step]) && !spare.launches.empty() &&
               std::all_of(spare.launches.begin(), spare.launches.end(), is_launch),
           "spare");
    StepChecker{description, plan.signatures[spare.signature], schedule,
                schedule.blocks.empty() ? none : schedule.blocks[spare.signature]}
        .Check(spare.launches);
  }
}

}  // namespace

void CheckPlan(const Plan& plan, const Description& description) {
  Expect(!plan.signatures.empty(), "number of shape sets");
  Expect(!plan.schedules.empty(), "number of schedules");
  for (const Signature& signature : plan.signatures) CheckSignature(signature, description);
  for (const StatePair& pair : plan.state) {
    ExpectIndex(pair.input, description.inputs, "input as state");
    ExpectIndex(pair.output, description.outputs, "output as state");
    if (pair.outer_axis == -1) continue;
    for (const Signature& signature : plan.signatures) {
      ExpectIndex(pair.outer_axis, signature.inputs[pair.input].shape, "axis of the state");
      ExpectIndex(pair.outer_axis, signature.outputs[pair.output].shape, "axis of the state");
    }
  }
  for (const Schedule& schedule : plan.schedules) CheckSchedule(schedule, plan, description);
}

}  // namespace foldc::runtime
