// Moves a constant scale and shift for each channel into the weights of a neighbouring layer.
#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/ops/math.h"
#include "compiler/tensor/elements.h"
#include "passes/simplify/build.h"
#include "passes/simplify/fusions.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"
#include "passes/simplify/scaled_weights.h"

namespace foldc {
namespace {

using Numbers = std::vector<double>;

constexpr std::string_view kLayers = "Conv ConvTranspose Gemm BatchNormalization";
constexpr std::string_view kTooCostly =
    "the layer's weights are shared, and a copy of them is over the size budget";
constexpr std::string_view kRaiseBudget = "raise --size-threshold";

// y = x * scale + shift along axis 1. `scale` is empty if it is 1.
struct Affine {
  Numbers scale;
  Numbers shift;
};

// One number for each channel, if `operand` is a constant that only varies along axis 1 of `data`
// and leaves its shape alone.
std::optional<Numbers> PerChannel(const Value& operand, const Type& data) {
  const Tensor* tensor = operand.constant();
  const Dim channels = data.dim(1);
  if (tensor == nullptr || !channels.is_number() || !BroadcastsInto(operand.type(), data)) {
    return std::nullopt;
  }
  constexpr int64_t kMostChannels = int64_t{1} << 24;
  if (channels.number() > kMostChannels || tensor->count() == 0) return std::nullopt;
  if (tensor->count() == 1) return Numbers(channels.number(), ElementAsDouble(*tensor, 0));
  if (!operand.type().dim(1 - data.rank()).Is(tensor->count())) return std::nullopt;
  return ToDoubles(*tensor);
}

// A constant with exactly one number for each channel.
std::optional<Numbers> Parameter(const Value* value, size_t channels) {
  const Tensor* tensor = value == nullptr ? nullptr : value->constant();
  if (tensor == nullptr || tensor->rank() != 1 || std::cmp_not_equal(tensor->count(), channels)) {
    return std::nullopt;
  }
  return ToDoubles(*tensor);
}

bool IsFixedBatchNorm(const Node& node) {
  const BatchNormView view = ReadBatchNorm(node);
  return !view.training && view.spatial && node.num_outputs() == 1;
}

std::optional<Affine> AffineOfBatchNorm(const Node& node) {
  const size_t channels = node.input(0)->type().dim(1).number();
  auto scale = Parameter(node.input(1), channels);
  auto shift = Parameter(node.input(2), channels);
  const auto mean = Parameter(node.input(3), channels);
  const auto variance = Parameter(node.input(4), channels);
  if (!IsFixedBatchNorm(node) || !scale || !shift || !mean || !variance) return std::nullopt;
  const double epsilon = ReadBatchNorm(node).epsilon;
  for (size_t c = 0; c < channels; ++c) {
    (*scale)[c] /= std::sqrt((*variance)[c] + epsilon);
    (*shift)[c] -= (*mean)[c] * (*scale)[c];
  }
  return Affine{.scale = *std::move(scale), .shift = *std::move(shift)};
}

// What the Add, Sub, Mul or Div `node` does to its input `side`.
std::optional<Affine> AffineOfArithmetic(const Node& node, int side) {
  if (!IsFloat(node.output()->dtype()) || (side == 1 && IsAnyOf(node, "Sub Div"))) return {};
  std::optional<Numbers> operand = PerChannel(*node.input(1 - side), node.input(side)->type());
  if (!operand) return std::nullopt;
  for (double& number : *operand) {
    if (node.Is("Sub")) number = -number;
    if (node.Is("Div")) number = 1 / number;
  }
  if (IsAnyOf(node, "Add Sub")) return Affine{.shift = *std::move(operand)};
  return Affine{.scale = *operand, .shift = Numbers(operand->size())};
}

// Nothing unless the layer's input 1 is a constant with `channels` output channels.
std::optional<Runs> OutputChannelRuns(const Node& layer, int64_t channels) {
  const Tensor* weight = layer.input(1)->constant();
  if (weight == nullptr || weight->rank() == 0 || weight->count() == 0) return std::nullopt;
  const bool by_column = layer.Is("Gemm") && layer.attributes().Int("transB", 0) == 0;
  if (!by_column && !layer.Is("ConvTranspose")) {
    return weight->dim(0) == channels ? std::optional(AlongFirstAxis(*weight)) : std::nullopt;
  }
  const int64_t groups = layer.attributes().Int("group", 1);
  if (weight->rank() < 2 || groups < 1 || channels % groups != 0 ||
      weight->dim(1) != channels / groups || weight->dim(0) % groups != 0) {
    return std::nullopt;
  }
  return AlongSecondAxis(*weight, groups);
}

// What the layer adds to each channel last. For every kind of layer that is input 2.
std::optional<Numbers> BiasOf(const Node& layer, size_t channels) {
  if (layer.input(2) == nullptr) return Numbers(channels);
  if (!layer.Is("Gemm")) return Parameter(layer.input(2), channels);
  const auto gemm = ReadGemm(layer);
  std::optional<Numbers> bias = PerChannel(*layer.input(2), layer.output()->type());
  if (!gemm.ok() || !bias) return std::nullopt;
  for (double& number : *bias) number *= gemm->beta;
  return bias;
}

bool AllFit(const Numbers& numbers, DType type) {
  const double largest = HighestOf(type);
  return std::ranges::all_of(numbers, [&](double number) { return std::abs(number) <= largest; });
}

int64_t NetBytesOfBias(const Node& layer, const Node& absorbed, int64_t bias_bytes) {
  int64_t freed = 0;
  const auto free_if_unshared = [&](const Value* value) {
    if (value != nullptr && value->constant() != nullptr && value->has_one_use()) {
      freed += static_cast<int64_t>(value->constant()->byte_size());
    }
  };
  free_if_unshared(layer.input(2));
  std::ranges::for_each(absorbed.inputs(), free_if_unshared);
  return bias_bytes - freed;
}

// Makes `layer` compute what `node`, its only reader, makes of its result.
bool Absorb(Node& node, Node& layer, const Affine& affine, Rewriter& rewriter) {
  const auto channels = std::ssize(affine.shift);
  const bool scales = !affine.scale.empty();
  std::optional<Numbers> bias = BiasOf(layer, channels);
  const std::optional<Runs> runs = OutputChannelRuns(layer, channels);
  if (!bias || (scales && !runs)) {
    return rewriter.Missed(node, "the weights of the layer before it are not constant",
                           "if they are inputs with defaults, pass --freeze-initializers");
  }
  for (int64_t c = 0; c < channels; ++c) {
    (*bias)[c] = ((*bias)[c] * (scales ? affine.scale[c] : 1)) + affine.shift[c];
  }
  Value& weight = *layer.input(1);
  const bool has_bias = layer.input(2) != nullptr ||
                        std::ranges::any_of(*bias, [](double number) { return number != 0; });
  const DType type = (layer.input(2) != nullptr ? layer.input(2) : &weight)->dtype();
  if (!IsFloat(type)) return false;
  if (!AllFit(*bias, type)) return rewriter.Missed(node, "the new bias would overflow");
  const int64_t bias_bytes = has_bias ? channels * BytesOf(type) : 0;
  if (!rewriter.Afford(NetBytesOfBias(layer, node, bias_bytes) +
                       (scales ? BytesLeftBehind(weight) : 0))) {
    return rewriter.Missed(node, kTooCostly, kRaiseBudget);
  }
  if (scales) {
    absl::StatusOr<Tensor> scaled = Scaled(*weight.constant(), affine.scale, *runs);
    if (!scaled.ok()) return rewriter.Missed(node, scaled.status().message());
    rewriter.SetInput(layer, 1, rewriter.Constant(*std::move(scaled), weight.name()));
  }
  if (has_bias) {
    const std::string name =
        layer.input(2) != nullptr ? layer.input(2)->name() : weight.name() + "_bias";
    rewriter.SetInput(layer, 2, rewriter.Constant(TensorOfDoubles(type, {channels}, *bias), name));
    layer.mutable_attributes().Erase("beta");
  }
  rewriter.Changed(layer);
  return ReplaceNode(node, layer.output(), rewriter);
}

Node* LayerBefore(const Node& node, int side, Rewriter& rewriter) {
  Node* layer = Feeder(node, side, kLayers, rewriter);
  if (layer == nullptr || (layer->Is("BatchNormalization") && !IsFixedBatchNorm(*layer))) {
    return nullptr;
  }
  return layer;
}

bool AbsorbIfOnlyReader(Node& node, Node& layer, const Affine& affine, Rewriter& rewriter) {
  if (!layer.output()->has_one_use()) {
    return rewriter.Missed(node, "others read the result of the layer before it too");
  }
  return Absorb(node, layer, affine, rewriter);
}

bool FuseArithmetic(Node& node, Rewriter& rewriter) {
  for (const int side : {0, 1}) {
    Node* layer = LayerBefore(node, side, rewriter);
    if (layer == nullptr) continue;
    if (const std::optional<Affine> affine = AffineOfArithmetic(node, side)) {
      return AbsorbIfOnlyReader(node, *layer, *affine, rewriter);
    }
  }
  return false;
}

}  // namespace

bool FuseBatchNorm(Node& node, Rewriter& rewriter) {
  Node* layer = LayerBefore(node, 0, rewriter);
  if (layer == nullptr || !layer->output()->type().dim(1).is_number()) return false;
  const std::optional<Affine> affine = AffineOfBatchNorm(node);
  if (!affine) {
    return rewriter.Missed(node, "its statistics are not constants, one for each channel",
                           "if they are inputs with defaults, pass --freeze-initializers");
  }
  return AbsorbIfOnlyReader(node, *layer, *affine, rewriter);
}

bool FuseBias(Node& node, Rewriter& rewriter) { return FuseArithmetic(node, rewriter); }

bool FuseScale(Node& node, Rewriter& rewriter) { return FuseArithmetic(node, rewriter); }

bool FuseInputScale(Node& node, Rewriter& rewriter) {
  const Node* scaling = SoleFeeder(node, 0, "Mul Div", rewriter);
  const Tensor* weight = node.input(1)->constant();
  if (scaling == nullptr || weight == nullptr || weight->rank() < 3) return false;
  if (MatchGelu(*scaling, rewriter)) return false;  // Runtimes fuse it only while it is whole.
  const int side = scaling->input(0)->constant() == nullptr ? 0 : 1;
  const std::optional<Affine> affine = AffineOfArithmetic(*scaling, side);
  const int64_t groups = node.attributes().Int("group", 1);
  if (!affine || weight->count() == 0 || groups < 1 || groups > weight->dim(0) ||
      weight->dim(0) % groups != 0 || weight->dim(1) * groups != std::ssize(affine->scale)) {
    return false;
  }
  // In half precision, small weights would lose their digits and sums their range.
  if (BitsOf(weight->dtype()) < 32) return false;
  // So would weights that become halves later, and nothing would show which channel's did.
  if (std::ranges::any_of(affine->scale, [](double x) {
        return std::abs(std::log2(std::abs(x))) > 10 && x != 0;
      })) {
    return rewriter.Missed(*scaling, "in fp16, that scale would take the weights out of range");
  }
  if (!rewriter.Afford(BytesLeftBehind(*node.input(1)))) {
    return rewriter.Missed(*scaling, kTooCostly, kRaiseBudget);
  }
  absl::StatusOr<Tensor> scaled = Scaled(*weight, affine->scale, AlongSecondAxis(*weight, groups));
  if (!scaled.ok()) return rewriter.Missed(*scaling, scaled.status().message());
  rewriter.SetInput(node, 1, rewriter.Constant(*std::move(scaled), node.input(1)->name()));
  rewriter.SetInput(node, 0, scaling->input(side));
  return true;
}

}  // namespace foldc
