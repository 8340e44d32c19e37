#include "codegen/schedule/signature.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_replace.h"
#include "codegen/ops/translate.h"
#include "compiler/base/status.h"
#include "passes/sizes/made_up_sizes.h"

namespace foldc {
namespace {

using Guesses = std::map<std::string, int64_t, std::less<>>;

// A batch of one; else an image's side or a sequence's length.
int64_t FirstGuess(size_t rank, size_t axis) {
  if (axis == 0 && rank > 1) return 1;
  return rank >= 4 ? 320 : 128;
}

// Strides shrink a recording so much that only a longer one is plausible.
void GrowUntilAllFit(const Value& value, Guesses& guesses) {
  constexpr int64_t kLeastSize = 8;
  constexpr int64_t kMostGuessed = 1 << 16;
  for (const Dim& size : ShapeOf(value)) {
    const Dims roots = size.Roots();
    const auto guess = roots.size() == 1 ? guesses.find(roots[0].name()) : guesses.end();
    if (guess == guesses.end() || guess->second == 1) continue;
    const auto at = [&](int64_t root) {
      return size.Substituted([&](const Dim&) { return Dim(root); }).number();
    };
    while (at(guess->second) < kLeastSize && at(kMostGuessed) >= kLeastSize) guess->second *= 2;
  }
}

// A volume, or what a decoder enlarges, would take more memory at creation than a device has.
void ShrinkUntilItFits(const Value& value, const Guesses& given, Guesses& guesses) {
  constexpr int64_t kLeastAllocationLimit = int64_t{128} << 20;  // Of any OpenCL device.
  const Dim bytes = Count(ShapeOf(value)) * BytesOf(value.dtype());
  const auto size_of = [&](const Dim& root) {
    for (const Guesses* sizes : {&given, static_cast<const Guesses*>(&guesses)}) {
      if (const auto found = sizes->find(root.name()); found != sizes->end())
        return Dim(found->second);
    }
    return Dim(1);
  };
  for (bool shrinks = bytes.is_symbolic(); shrinks;) {
    const Dim typical = bytes.Substituted(size_of);
    if (typical.is_number() && typical.Fixed() <= kLeastAllocationLimit) return;
    shrinks = false;
    for (const std::string& name : bytes.NamedSymbols()) {
      const auto guess = guesses.find(name);
      if (guess == guesses.end() || guess->second == 1) continue;
      guess->second /= 2;
      shrinks = true;
    }
  }
}

runtime::Port PortOf(const std::string& name, const Value& value, const CodegenOptions& options,
                     SizeTable& sizes) {
  runtime::Port port{.name = name, .dtype = static_cast<int>(value.dtype())};
  const Dims shape = ShapeOf(value);
  for (const Dim& size : shape) port.shape.push_back(size.number());
  if (AreNumbers(shape)) {
    port.bytes = PayloadBytes(value.dtype(), Count(shape).Fixed());
    return port;
  }
  for (const Dim& size : shape) {
    const auto range = options.size_ranges.find(size.name());
    port.sizes.push_back(sizes.IdOf(size));
    port.size_names.emplace_back(size.name());
    port.typical.push_back(Typical(size));
    port.largest.push_back(range == options.size_ranges.end() ? size.number() : range->second.max);
  }
  port.free_bytes = sizes.IdOf(CeilDiv(Count(shape) * BitsOf(value.dtype()), 8));
  return port;
}

std::vector<Requirement> RangesOf(const Graph& graph, const CodegenOptions& options) {
  std::vector<Requirement> requirements;
  for (const Dims& shape : InputShapes(graph)) {
    for (const Dim& size : shape) {
      const auto found = options.size_ranges.find(size.name());
      if (found == options.size_ranges.end()) continue;
      const SizeRange& range = found->second;
      const std::string cause =
          absl::StrCat("dimension ", absl::StrReplaceAll(Quoted(size.name()), {{"{}", "{ }"}}),
                       " is {}, and this runner was compiled for ", range.min, " to ", range.max);
      requirements.push_back({size - range.min, cause, {size}});
      requirements.push_back({range.max - size, cause, {size}});
    }
  }
  return requirements;
}

}  // namespace

void ChooseTypicalSizes(const Graph& graph, const CodegenOptions& options) {
  Guesses given;  // By the user, or by the weights that a dimension meets.
  for (const auto& [name, range] : options.size_ranges) given[name] = range.typical;
  Guesses guesses;
  const std::vector<Dims> shapes = InputShapes(graph);
  const std::vector<Shape> some = MakeUpShapes(graph, {}, {.first = 2, .other = 1024});
  const std::vector<Shape> others = MakeUpShapes(graph, {}, {.first = 3, .other = 2048});
  for (size_t input = 0; input < shapes.size(); ++input) {
    for (size_t axis = 0; axis < shapes[input].size(); ++axis) {
      const std::string_view name = shapes[input][axis].name();
      if (name.empty() || given.contains(name)) continue;
      if (some[input][axis] == others[input][axis] && some[input][axis] > 0) {
        given.emplace(name, some[input][axis]);
      } else {
        guesses.emplace(name, FirstGuess(shapes[input].size(), axis));
      }
    }
  }
  std::vector<const Value*> values(graph.inputs().begin(), graph.inputs().end());
  if (!guesses.empty()) {
    ForEachNode(graph, [&](const Node& node) {
      values.insert(values.end(), node.outputs().begin(), node.outputs().end());
    });
  }
  std::erase(values, nullptr);
  for (const Value* value : values) {
    if (&value->graph() == &graph) GrowUntilAllFit(*value, guesses);
  }
  for (const Value* value : values) ShrinkUntilItFits(*value, given, guesses);
  given.merge(guesses);
  for (const auto& [name, size] : given) SetTypical(Dim::Named(name), size);
}

std::vector<Dims> InputShapes(const Graph& graph) {
  std::vector<Dims> shapes;
  for (const Value* input : graph.inputs()) shapes.push_back(ShapeOf(*input));
  return shapes;
}

runtime::Signature SignatureOf(const Graph& graph, absl::Span<const Requirement> requirements,
                               const CodegenOptions& options, SizeTable& sizes) {
  runtime::Signature signature;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    signature.inputs.push_back(
        PortOf(graph.input_ports()[i].name, *graph.inputs()[i], options, sizes));
    signature.inputs.back().room = sizes.RoomOf(static_cast<int>(i));
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i)
    signature.outputs.push_back(
        PortOf(graph.output_ports()[i].name, *graph.outputs()[i], options, sizes));
  std::vector<Requirement> all = RangesOf(graph, options);
  all.insert(all.end(), requirements.begin(), requirements.end());
  signature.checks = sizes.ChecksFor(all);
  signature.sizes = sizes.sizes();
  return signature;
}

}  // namespace foldc
