#include "passes/precision/ranges.h"

#include <algorithm>
#include <cmath>

#include "passes/precision/magnitudes.h"
#include "passes/precision/roles.h"

namespace foldc::precision {
namespace {

// Ordinary values are within a factor of 64 of 1. This much more takes them out of a half's range.
constexpr double kLargestGain = 0x1p10;
// Beside a constant past this, steps of less than 1/16 are lost.
constexpr double kLargestOffset = 64;
// Weights whose typical size is past this hold a scale.
constexpr double kLargestWeight = 0x1p8;

constexpr double kSmallestMask = 1e9;
constexpr int64_t kMostColours = 4;

bool IsOrdinary(double gain) { return gain <= kLargestGain && gain >= 1 / kLargestGain; }

void Suspect(Range& range, const Node& node, std::string_view why) {
  if (range.suspect.empty()) range.suspect = {.why = why, .node = &node};
  range.suspect_met_layer = false;
}

Range Joined(Range a, const Range& b) {
  if (b.gain > a.gain) {
    a.gain = b.gain;
    a.scaled = b.scaled;
  }
  if (!b.suspect.empty() && (a.suspect.empty() || a.suspect_met_layer)) {
    a.suspect = b.suspect;
    a.suspect_met_layer = b.suspect_met_layer;
  }
  a.is_raw &= b.is_raw;
  a.was_shrunk |= b.was_shrunk;
  a.mixes_many |= b.mixes_many;
  a.is_past_layer |= b.is_past_layer;
  a.is_statistic &= b.is_statistic;
  a.is_inverse &= b.is_inverse;
  return a;
}

class RangeFinder {
 public:
  Ranges Run(const Graph& graph) && {
    for (const Value* input : graph.inputs()) ranges_.by_value[input] = {.is_raw = true};
    Visit(graph);
    return std::move(ranges_);
  }

 private:
  void Visit(const Graph& graph) {
    for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
      for (const Subgraph& body : node->subgraphs()) {
        for (const Value* input : body.graph->inputs()) Copy(*input);
        Visit(*body.graph);
      }
      if (RoleOf(*node) == Role::kBranches) {
        for (const Value* output : node->outputs()) {
          if (output != nullptr) Copy(*output);
        }
        continue;
      }
      Range range = ResultOf(*node);
      if (IsOrdinary(range.gain)) {
        range.scaled = {};
      } else if (range.scaled.empty()) {
        range.scaled = {.why = "a very large or very small scale", .node = node};
      }
      for (const Value* output : node->outputs()) {
        if (output != nullptr && IsFloat(output->dtype())) ranges_.by_value[output] = range;
      }
    }
  }

  void Copy(const Value& value) {
    const Range range = JoinAll(SourcesOf(value));
    ranges_.by_value[&value] = range;
  }

  // Of the floats among `values` that are computed.
  Range JoinAll(absl::Span<const Value* const> values) const {
    std::optional<Range> joined;
    for (const Value* value : values) {
      const auto found = ranges_.by_value.find(value);
      if (found == ranges_.by_value.end() || !IsFloat(value->dtype())) continue;
      joined = joined ? Joined(*joined, found->second) : found->second;
    }
    return joined.value_or(Range());
  }

  // All zero unless `value` is a float constant.
  Magnitudes ConstantSizes(const Value* value) {
    if (!IsFloat32(value) || IsVariable(value)) return {};
    const auto [entry, is_new] = magnitudes_.try_emplace(value);
    if (is_new) entry->second = MagnitudesOf(*value->constant());
    return entry->second;
  }

  void NoteOddConstant(const Node& node, std::string_view why) {
    ranges_.odd_constants.push_back({.why = why, .node = &node});
  }

  Range ResultOf(const Node& node) {
    Range range = JoinAll({node.inputs().data(), node.inputs().size()});
    switch (RoleOf(node)) {
      case Role::kSelects:
        return Selected(node, range);
      case Role::kRectifies:
      case Role::kActivates:
        if (range.suspect_met_layer) range.suspect = {};
        range.is_raw &= !range.is_past_layer;
        return range;
      case Role::kBounds:
        return {.is_past_layer = range.is_past_layer};
      case Role::kAdds:
        return Added(node, range);
      case Role::kMultiplies:
      case Role::kDivides:
        return Multiplied(node, range);
      case Role::kRaises:
        return Raised(node, range);
      case Role::kGrows:
        Suspect(range, node, "an exponential");
        range.gain = 1;
        return range;
      case Role::kSums:
        Suspect(range, node, "a sum of many terms");
        range.is_statistic = node.op().type.starts_with("Reduce");
        return range;
      case Role::kAverages:
        range.is_statistic = true;
        return range;
      case Role::kProduct:
        return OfProduct(node, range);
      case Role::kCasts:
        return Converted(node);
      default:
        return range;
    }
  }

  Range Selected(const Node& node, Range range) {
    range.is_statistic |= node.op().type.starts_with("Reduce");
    if (node.Is("Max") || node.Is("Min")) return range;  // Their constants are mostly limits.
    Magnitudes sizes{.largest = std::abs(node.attributes().Float("value", 0))};
    if (const auto* fill = node.attributes().Find<Tensor>("value")) sizes = MagnitudesOf(*fill);
    for (const Value* input : node.inputs()) {
      const Magnitudes own = ConstantSizes(input);
      if (own.largest > sizes.largest) sizes = own;
    }
    if (sizes.largest > kLargestGain || !sizes.FitHalves()) {
      Suspect(range, node, "a very large or very small constant");
    }
    return range;
  }

  Range Added(const Node& node, Range range) {
    for (const Value* input : node.inputs()) {
      const double offset = ConstantSizes(input).largest;
      range.gain = std::max(range.gain, std::min(offset, 1.0));
      if (offset <= kLargestOffset) continue;
      // What a mask spoils gets no weight, unless a whole row is masked.
      if (Reaches(*node.output(), [](const Node& reader) { return reader.Is("Softmax"); })) {
        if (offset > kLargestGain) Suspect(range, node, "a mask");
        continue;
      }
      // Inputs are often centred by a mean of some hundreds.
      const bool centres = range.is_raw && !range.is_past_layer && offset <= kLargestGain;
      if (!centres) Suspect(range, node, "a large offset");
      // It may take an offset off again; a still larger one is a mask.
      if (offset < kSmallestMask) NoteOddConstant(node, "a large offset");
    }
    return range;
  }

  // `factor` brings an input, or a value of unknown size, to an ordinary one if it is below 1.
  void Scale(Range& range, const Node& node, double factor) {
    const bool is_unknown = range.is_raw || !range.suspect.empty();
    const double least = is_unknown ? std::min(range.gain, 1.0) : 0;
    if (range.was_shrunk && factor > kLargestGain) {
      ranges_.restorations.push_back({.why = "a very large or very small scale", .node = &node});
    }
    if (range.gain * factor < least / kLargestGain) {
      Suspect(range, node, "a very large or very small scale");
      range.was_shrunk = true;
    }
    range.gain = std::max(range.gain * factor, least);
  }

  Range Multiplied(const Node& node, Range range) {
    if (ExponentOf(node)) return Raised(node, range);
    const bool divides = RoleOf(node) == Role::kDivides;
    const Value* left = node.Is("Reciprocal") ? nullptr : node.input(0);
    const Value* right = node.inputs().back();
    const Range a = ranges_.Of(left);
    const Range b = ranges_.Of(right);
    if (IsVariable(right) && (divides || IsVariable(left))) {
      const double gain = divides ? a.gain / b.gain : a.gain * b.gain;
      const bool normalises =
          IsVariable(left) && (divides ? b.is_statistic : a.is_inverse != b.is_inverse);
      if (normalises) return {.gain = gain, .is_past_layer = range.is_past_layer};
      range.gain = gain;
      range.is_raw &= !range.is_past_layer;
      range.is_inverse = divides && range.is_statistic;
      if (divides) Suspect(range, node, "a quotient");
      return range;
    }
    const Magnitudes sizes = ConstantSizes(IsVariable(right) ? left : right);
    if (sizes.largest == 0) return range;
    const double greatest = divides ? 1 / sizes.smallest : sizes.largest;
    const double least = divides ? 1 / sizes.largest : sizes.smallest;
    // Among a layer's channels, a few tiny factors are dead ones. Among inputs they are units.
    const bool has_units = range.is_raw && !range.is_past_layer && !IsOrdinary(least);
    if (!IsOrdinary(greatest) || has_units) {
      NoteOddConstant(node, "a very large or very small scale");
    }
    Scale(range, node, greatest);
    return range;
  }

  static Range Raised(const Node& node, Range range) {
    const std::optional<double> exponent = ExponentOf(node);
    range.gain = std::pow(range.gain, exponent.value_or(1));
    if (!exponent || *exponent < 0 || *exponent > 1) {
      Suspect(range, node, exponent == 2 ? "a square" : "a power");
    }
    if (exponent && *exponent < 0) range.is_inverse = range.is_statistic;
    return range;
  }

  Range OfProduct(const Node& node, Range range) {
    range.gain = 1;
    range.suspect_met_layer = true;
    for (const Value* operand : {node.input(0), node.input(1)}) {
      const Range own = ranges_.Of(operand);
      if (!own.scaled.empty()) range.gain *= own.gain;
    }
    for (const Value* operand : {node.input(0), node.input(1)}) {
      const Magnitudes weights = ConstantSizes(operand);
      if (weights.FitHalves() && weights.typical <= kLargestWeight) continue;
      NoteOddConstant(node, "very large or very small weights");
      Scale(range, node, weights.typical);
      Suspect(range, node, "very large or very small weights");
    }
    if (const double alpha = std::abs(node.attributes().Float("alpha", 1));
        alpha > 0 && !IsOrdinary(alpha)) {
      NoteOddConstant(node, "a very large or very small scale");
      Scale(range, node, alpha);
    }
    const Magnitudes bias = ConstantSizes(node.input(2));
    if (bias.largest > kLargestGain) Suspect(range, node, "a large offset");
    range.mixes_many |= !node.Is("Conv") || node.input(0)->type().dim(1).number() > kMostColours;
    range.is_past_layer = true;
    range.is_statistic = false;
    range.is_inverse = false;
    return range;
  }

  // With a scale of 1 the result is still codes, and their real scale follows.
  Range Dequantized(const Node& node) {
    const int bits = std::min(BitsOf(node.input(0)->dtype()), 8);
    const bool is_codes = ConstantSizes(node.input(1)).largest == 1;
    return {.gain = is_codes ? std::ldexp(1.0, bits - 1) : 1, .is_past_layer = true};
  }

  Range Converted(const Node& node) {
    const DType from = node.input(0)->dtype();
    if (node.Is("DequantizeLinear")) return Dequantized(node);
    if (IsFloat(from)) return ranges_.Of(node.input(0));
    Range range{.is_raw = true};
    if (BitsOf(from) > 8) Suspect(range, node, "integers, such as positions, cast to float");
    return range;
  }

  Ranges ranges_;
  absl::flat_hash_map<const Value*, Magnitudes> magnitudes_;
};

}  // namespace

Ranges FindRanges(const Graph& graph) { return RangeFinder().Run(graph); }

}  // namespace foldc::precision
