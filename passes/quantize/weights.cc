#include "passes/quantize/weights.h"

#include <algorithm>

#include "compiler/base/status.h"
#include "passes/quantize/codes.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

constexpr int64_t kFewestElements = 256;
constexpr int kBlocksOpset = 21;

// The axis whose positions give separate results, and the one that is summed over.
struct Axes {
  int channel;
  int depth;
};

struct Candidate {
  Value* weight;
  Axes axes;
};

bool IsSkipped(const Node& node, const Model& model, const OptimizeOptions& options) {
  return std::ranges::count(options.skipped_ops, node.op().type) > 0 ||
         std::ranges::any_of(node.origins, [&](int32_t origin) {
           return std::ranges::count(options.skipped_nodes, model.origins[origin].name) > 0;
         });
}

// Nothing unless the use is that of a weight.
std::optional<Axes> AxesOf(const Use& use, int rank) {
  const Node& node = *use.node;
  const Axes by_rows{.channel = 0, .depth = 1};
  const Axes by_columns{.channel = rank - 1, .depth = rank - 2};
  if (node.Is("MatMul")) return use.index == 1 ? by_columns : Axes{rank - 2, rank - 1};
  if (node.Is("Gemm") && use.index < 2) {
    const bool is_transposed = node.attributes().Int(use.index == 0 ? "transA" : "transB", 0) != 0;
    return is_transposed == (use.index == 1) ? by_rows : by_columns;
  }
  if (node.Is("Conv") && use.index == 1) return by_rows;
  if (node.Is("ConvTranspose") && use.index == 1) return Axes{.channel = 1, .depth = 0};
  if (IsAnyOf(node, "RNN GRU LSTM") && (use.index == 1 || use.index == 2)) return Axes{1, 2};
  if (node.Is("Gather") && use.index == 0 && rank == 2 && node.attributes().Int("axis", 0) == 0) {
    return by_rows;
  }
  // A table that is also the last product's weight.
  if (node.Is("Transpose") && rank == 2 &&
      node.attributes().IntList("perm", {1, 0}) == Ints{1, 0} && node.output()->has_one_use()) {
    const std::optional<Axes> axes = AxesOf(node.output()->uses()[0], rank);
    if (axes) return Axes{.channel = axes->depth, .depth = axes->channel};
  }
  return std::nullopt;
}

void FindCandidates(const Graph& graph, const Model& model, const OptimizeOptions& options,
                    std::vector<Candidate>& found) {
  for (Value* value : graph.UsedConstants()) {
    const Tensor& weight = *value->constant();
    const DType type = weight.dtype();
    if (weight.rank() < 2 || weight.count() < kFewestElements ||
        (type != DType::kFloat32 && type != DType::kFloat16 && type != DType::kBFloat16)) {
      continue;
    }
    const auto is_weight = [&](const Use& use) {
      return AxesOf(use, weight.rank()) && !IsSkipped(*use.node, model, options);
    };
    if (!std::ranges::all_of(value->uses(), is_weight)) continue;
    const Axes axes = *AxesOf(value->uses()[0], weight.rank());
    // With few elements to a scale there is nothing to save.
    if (weight.count() / weight.dim(axes.channel) >= 4) found.push_back({value, axes});
  }
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    for (const Subgraph& body : node->subgraphs())
      FindCandidates(*body.graph, model, options, found);
  }
}

std::vector<Candidate> CandidatesOf(const Model& model, const OptimizeOptions& options) {
  std::vector<Candidate> found;
  if (options.weight_type) FindCandidates(*model.graph, model, options, found);
  return found;
}

int64_t BlockOf(const OptimizeOptions& options) {
  if (options.weight_block) return *options.weight_block;
  if (options.weight_type == DType::kInt4) return 32;
  return options.target_opset > 0 && options.target_opset < kBlocksOpset ? 0 : 64;
}

// A table that also gives the logits. In four bits it loses more than all other weights together.
bool IsTiedTable(const Value& weight) {
  const auto looks_up = [](const Use& use) {
    const Node* reader = use.node->Is("Transpose") ? use.node->output()->uses()[0].node : use.node;
    return reader->Is("Gather");
  };
  return std::ranges::any_of(weight.uses(), looks_up) &&
         !std::ranges::all_of(weight.uses(), looks_up);
}

// The node of the weight's own graph that needs it first.
Node* FirstReader(const Value& weight) {
  Node* first = nullptr;
  for (const Use& use : weight.uses()) {
    Node* reader = use.node;
    while (&reader->graph() != &weight.graph()) reader = reader->graph().parent();
    if (first == nullptr || reader->IsBefore(*first)) first = reader;
  }
  return first;
}

struct Layout {
  Grouping grouping;
  Shape scales;
  Attributes attributes;
};

// Nothing if too few elements would share a scale.
std::optional<Layout> LayoutOf(IntSpan shape, Axes axes, int64_t block, int opset) {
  const int64_t depth = shape[axes.depth];
  const int64_t channels = shape[axes.channel];
  const int64_t before = Count(shape.first(axes.channel));
  const int64_t after = Count(shape.subspan(axes.channel + 1));
  if ((block == 0 || depth < block) && (before == 1 || after == 1)) {
    const Grouping grouping =
        before == 1 ? Grouping{channels, after, 1, after} : Grouping{1, before, channels, before};
    return Layout{grouping, {channels}, {{"axis", int64_t{axes.channel}}}};
  }
  if (block == 0 && opset < kBlocksOpset) {
    // The channels lie in the middle; the first axis is the next best.
    const int64_t rest = Count(shape.subspan(1));
    if (rest < 4) return std::nullopt;
    return Layout{{shape[0], rest, 1, rest}, {shape[0]}, {{"axis", int64_t{0}}}};
  }
  if (depth < 4) return std::nullopt;
  if (block == 0) block = depth;
  Shape scales(shape.begin(), shape.end());
  scales[axes.depth] = CeilDiv(depth, block);
  return Layout{
      {Count(shape.first(axes.depth)), depth, Count(shape.subspan(axes.depth + 1)), block},
      std::move(scales),
      {{"axis", int64_t{axes.depth}}, {"block_size", block}}};
}

}  // namespace

int OpsetForQuantizing(const Model& model, const OptimizeOptions& options) {
  int opset = 0;
  for (const auto& [weight, axes] : CandidatesOf(model, options)) {
    const bool is_newest = options.weight_type == DType::kInt4 || BlockOf(options) > 0;
    const int of_type = weight->dtype() == DType::kFloat32 ? 13 : 19;
    opset = std::max(opset, is_newest ? kBlocksOpset : of_type);
  }
  return opset;
}

absl::StatusOr<std::vector<QuantizedWeight>> QuantizeWeights(Model& model,
                                                             const OptimizeOptions& options) {
  std::vector<QuantizedWeight> done;
  for (const auto& [value, axes] : CandidatesOf(model, options)) {
    const Tensor weight = *value->constant();
    const std::optional<Layout> layout =
        LayoutOf(weight.shape(), axes, BlockOf(options), model.OpsetOf());
    if (!layout) continue;
    const absl::StatusOr<Codes> codes =
        RoundToCodes(weight, IsTiedTable(*value) ? DType::kInt8 : *options.weight_type,
                     layout->grouping, options.spill_folder);
    if (IsDeclined(codes.status())) continue;
    FOLDC_RETURN_IF_ERROR(codes.status());

    Graph& graph = value->graph();
    const std::string& name = value->name();
    Node& node =
        graph.AddNode({.type = "DequantizeLinear", .opset = model.OpsetOf()},
                      {graph.AddConstant(name + "_codes", codes->codes),
                       graph.AddConstant(name + "_scales", codes->scales.Reshaped(layout->scales))},
                      FirstReader(*value));
    node.mutable_attributes() = layout->attributes;
    Value* restored = node.AddOutput(name);
    restored->set_type(Type::OfShape(weight.dtype(), weight.shape()));
    done.push_back({.name = name,
                    .type = codes->codes.dtype(),
                    .shape = weight.shape(),
                    .block = layout->attributes.Int("block_size", 0),
                    .relative_error = codes->relative_error});
    value->ReplaceAllUsesWith(restored);
    Graph::DropConstant(*value);
  }
  return done;
}

}  // namespace foldc
