#include "passes/precision/demands.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_split.h"
#include "passes/precision/roles.h"

namespace foldc::precision {
namespace {

constexpr Demand kCoordinates = {Reach::kThroughLayer, "coordinates"};
constexpr Demand kWholeNumber = {Reach::kThroughLayer, "rounding to whole numbers"};
constexpr Demand kDenominator = {Reach::kLayer, "a division"};
constexpr Demand kSquare = {Reach::kLayer, "a square"};
constexpr Demand kExponent = {Reach::kLayer, "an exponential"};
constexpr Demand kScale = {Reach::kLayer, "a scale of quantisation"};

struct Rule {
  std::string_view ops;
  int input;
  Demand demand;
};

constexpr auto kRules = std::to_array<Rule>({
    {"Cos Sin Tan", 0, {Reach::kThroughLayer, "an angle"}},
    {"Log ReduceLogSum", 0, {Reach::kThroughLayer, "a logarithm"}},
    {"Acos Acosh Asin Atanh", 0, {Reach::kLayer, "a steep function"}},
    {"BitCast Ceil Floor Mod OneHot Range Round", 0, kWholeNumber},
    {"Mod Range", 1, kWholeNumber},
    {"Range", 2, kWholeNumber},
    {"AffineGrid", 0, kCoordinates},
    {"GridSample MaxRoiPool RoiAlign", 1, kCoordinates},
    {"DeformConv", 2, kCoordinates},
    {"Reciprocal", 0, kDenominator},
    {"Det GlobalLpPool LRN LpNormalization LpPool MeanVarianceNormalization RMSNormalization "
     "ReduceL2 ReduceSumSquare SimplifiedLayerNormalization",
     0, kSquare},
    {"Cosh Exp LogSoftmax ReduceLogSumExp Sinh", 0, kExponent},
    {"Pow", 1, kExponent},
    {"CumProd ReduceProd", 0, {Reach::kLayer, "a product of many factors"}},
    {"DynamicQuantizeLinear QuantizeLinear", 0, {Reach::kLayer, "quantisation"}},
    {"DequantizeLinear QuantizeLinear", 1, kScale},
});

Demand ByRule(const Node& node, int index) {
  static const auto* const kByOp = [] {
    auto* rules = new absl::flat_hash_map<std::pair<std::string_view, int>, Demand>;
    for (const Rule& rule : kRules) {
      for (const std::string_view op : absl::StrSplit(rule.ops, ' ')) {
        (*rules)[{op, rule.input}] = rule.demand;
      }
    }
    return rules;
  }();
  const auto found = kByOp->find(std::pair<std::string_view, int>(node.op().type, index));
  return found == kByOp->end() ? Demand() : found->second;
}

Demand OnBase(const Node& node) {
  const std::optional<double> exponent = ExponentOf(node);
  if (exponent == 2 || exponent == 0.5) return kSquare;
  if (exponent && *exponent < 0) return kDenominator;
  if (exponent && *exponent >= 1) return {};
  return {Reach::kThroughLayer, "a root"};
}

}  // namespace

Demand DemandOn(const Node& node, int index, const Ranges& ranges) {
  const Role role = RoleOf(node);
  const Value* input = node.input(index);
  if (role == Role::kUnknown) return {Reach::kCopies, "an operator of another domain"};
  if (Compares(node)) return {Reach::kLayer, "a comparison"};
  if (node.Is("Cast") && IsInteger(node.output()->dtype())) return kWholeNumber;
  if (node.Is("Cast") && node.output()->dtype() == DType::kFloat64) {
    return {Reach::kThroughLayer, "a cast to double"};
  }
  if (index == 0 && (role == Role::kRaises || ExponentOf(node))) return OnBase(node);
  if (node.Is("Div") && IsVariable(node.input(1))) return kDenominator;
  if (node.Is("Sub") && IsVariable(node.input(0)) && IsVariable(node.input(1))) {
    return {Reach::kLayer, "a difference"};
  }
  // Errors in the weights of attention average out in the product that reads them.
  if (node.Is("Softmax") && !Reaches(*node.output(), IsProduct)) return kExponent;
  if ((node.Is("Resize") || node.Is("Upsample")) && index > 0) {
    const bool crops =
        node.attributes().String("coordinate_transformation_mode", "") == "tf_crop_and_resize";
    return crops || IsVariable(input) ? kCoordinates : Demand();
  }
  // A picture may vary little around a large mean. The first layer of a transformer centres it.
  const Range range = ranges.Of(input);
  const bool normalises_planes = node.Is("InstanceNormalization") || node.Is("GroupNormalization");
  if (range.is_raw && ((normalises_planes && !range.mixes_many) ||
                       (node.Is("LayerNormalization") && !range.is_past_layer))) {
    return {Reach::kLayer, "the mean of an input"};
  }
  const bool is_constant_exponent = node.Is("Pow") && !IsVariable(input);
  return is_constant_exponent ? Demand() : ByRule(node, index);
}

Reach ReachThrough(const Node& node, Reach reach, const Ranges& ranges) {
  const Role role = RoleOf(node);
  if (role == Role::kIgnores) return Reach::kNone;
  // A table of weights is a layer too.
  if (TableOf(node) != nullptr && reach <= Reach::kLayer) return Reach::kNone;
  if (reach == Reach::kCopies) return Selects(role) ? reach : Reach::kNone;
  if (reach == Reach::kBounded && role != Role::kBounds) return reach;
  if (role == Role::kProduct) {
    if (reach != Reach::kLayer) return Reach::kActivation;
    // A front end, such as a Fourier transform, works on inputs of any size and costs little.
    return ranges.Of(node.output()).is_raw ? reach : Reach::kNone;
  }
  if (role == Role::kBounds) return Reach::kLayer;
  const bool gates = role == Role::kMultiplies && !ExponentOf(node) && IsVariable(node.input(0)) &&
                     IsVariable(node.input(1));
  const bool activates = gates || role == Role::kRectifies || role == Role::kActivates;
  return activates && reach == Reach::kActivation ? Reach::kLayer : reach;
}

}  // namespace foldc::precision
