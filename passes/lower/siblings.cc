#include <algorithm>

#include "compiler/ops/math.h"
#include "compiler/ops/stores.h"
#include "compiler/ops/window.h"
#include "passes/lower/passes.h"

namespace foldc {
namespace {

constexpr size_t kMostReaders = 64;  // Each of them looks at all the others.
// Other widths would leave the later results misaligned for vector stores.
constexpr int64_t kColumnAlignment = 8;

struct Product {
  Node* node;
  int weight_axis;  // The one that the result's columns come from.
  int result_axis;
  int64_t columns;
  Ints signature;  // Equal for products that can be one.
};

bool IsMatMulNBits(const Node& node) {
  return node.op().type == "MatMulNBits" && node.op().domain == "com.microsoft";
}

// All its inputs but the first lie column after column, whatever their shapes.
std::optional<Product> ReadQuantizedProduct(Node& node) {
  constexpr int kInputs = 6;
  constexpr int kGroupIndexes = 4;
  Product product{.node = &node,
                  .weight_axis = 0,
                  .result_axis = node.input(0)->rank() - 1,
                  .columns = node.attributes().Int("N", 0)};
  if (product.columns < 1 || product.columns % kColumnAlignment != 0 || product.result_axis < 0 ||
      node.input(kGroupIndexes) != nullptr || node.num_inputs() > kInputs) {
    return std::nullopt;
  }
  for (const char* name : {"K", "bits", "block_size", "weight_prepacked", "accuracy_level"})
    product.signature.push_back(node.attributes().Int(name, -1));
  product.signature.push_back(std::ssize(node.attributes().list()));
  for (int input = 1; input < kInputs; ++input) {
    if (node.input(input) == nullptr) continue;
    const Tensor* tensor = node.input(input)->constant();
    if (tensor == nullptr || tensor->count() % product.columns != 0) return std::nullopt;
    product.signature.insert(product.signature.end(), {input, static_cast<int64_t>(tensor->dtype()),
                                                       tensor->count() / product.columns});
  }
  return product;
}

std::optional<Product> ReadProduct(Node& node) {
  if (IsMatMulNBits(node) && node.input(0) != nullptr) return ReadQuantizedProduct(node);
  if (!node.Is("Conv") && !node.Is("MatMul") && !node.Is("Gemm")) return std::nullopt;
  const Tensor* weight = node.input(1) == nullptr ? nullptr : node.input(1)->constant();
  if (weight == nullptr || weight->rank() < 2 || node.output()->rank() < 1) return std::nullopt;
  Product product{.node = &node, .weight_axis = 1, .result_axis = node.output()->rank() - 1};
  if (node.Is("Conv")) {
    const absl::StatusOr<Window> window = ReadConv(node);
    if (!window.ok() || window->groups != 1 || !AreNumbers(window->Pads())) return std::nullopt;
    product.weight_axis = 0;
    product.result_axis = 1;
    for (const Ints& part :
         {window->kernel, window->strides, window->dilations, FixedShape(window->Pads())}) {
      product.signature.insert(product.signature.end(), part.begin(), part.end());
    }
  } else if (node.Is("Gemm")) {
    const absl::StatusOr<GemmView> gemm = ReadGemm(node);
    if (!gemm.ok() || gemm->alpha != 1 || gemm->beta != 1) return std::nullopt;
    product.weight_axis = gemm->transpose_b ? 0 : 1;
    product.signature = {gemm->transpose_a, gemm->transpose_b};
  } else if (weight->rank() != 2) {
    return std::nullopt;
  }
  product.columns = weight->dim(product.weight_axis);
  const Value* bias = node.input(2);
  product.signature.push_back(bias == nullptr ? 0 : 1);
  const bool plain_bias = bias == nullptr || (bias->constant() != nullptr &&
                                              bias->constant()->shape() == Shape{product.columns});
  if (!plain_bias || product.columns == 0 || product.columns % kColumnAlignment != 0)
    return std::nullopt;
  return product;
}

// `first` and the later products of the same input that it can be merged with, in order.
std::vector<Product> FindSiblings(const Product& first) {
  const Node& node = *first.node;
  std::vector<Product> siblings;
  for (const Use& use : node.input(0)->uses()) {
    if (use.index != 0 || &use.node->graph() != &node.graph() ||
        use.node->op().type != node.op().type || use.node->IsBefore(node) ||
        !use.node->output()->is_used()) {
      continue;
    }
    std::optional<Product> other = ReadProduct(*use.node);
    if (other && other->signature == first.signature) siblings.push_back(*std::move(other));
  }
  std::ranges::sort(siblings,
                    [](const Product& a, const Product& b) { return a.node->IsBefore(*b.node); });
  return siblings;
}

void SplitAmong(absl::Span<const Product> siblings, Value* whole, Rewriter& rewriter) {
  Ints sizes;
  for (const Product& sibling : siblings) sizes.push_back(sibling.columns);
  const Node& split = rewriter.Insert(
      {.type = "Split", .opset = 13}, {whole, rewriter.Constant(Tensor::Vector(sizes), "sizes")},
      {{"axis", int64_t{siblings[0].result_axis}}}, static_cast<int>(sizes.size()));
  for (int i = 0; i < split.num_outputs(); ++i) {
    rewriter.Replace(siblings[i].node->output(), split.output(i));
  }
}

}  // namespace

// Convolutions or projections of one input => one wider product and a Split, which becomes the
// product's stores. The input is then read once, in one launch.
bool MergeSiblingProducts(Node& node, Rewriter& rewriter) {
  const std::optional<Product> first = ReadProduct(node);
  if (!first || node.input(0)->uses().size() > kMostReaders) return false;
  const std::vector<Product> siblings = FindSiblings(*first);
  if (siblings.size() < 2 || siblings.size() > kMaxStores) return false;

  const bool is_quantized = IsMatMulNBits(node);
  std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
  for (int input = 1; input < node.num_inputs(); ++input) {
    if (inputs[input] == nullptr) continue;
    std::vector<Value*> parts;
    for (const Product& sibling : siblings) {
      Value* part = sibling.node->input(input);
      const Tensor& tensor = *part->constant();
      parts.push_back(
          is_quantized ? rewriter.Constant(tensor.Reshaped({tensor.count()}), part->name()) : part);
    }
    inputs[input] =
        rewriter.Emit("Concat", parts, {{"axis", int64_t{input == 1 ? first->weight_axis : 0}}});
  }
  Attributes attributes = node.attributes();
  if (is_quantized) {
    int64_t columns = 0;
    for (const Product& sibling : siblings) columns += sibling.columns;
    attributes.Set("N", columns);
  }
  SplitAmong(siblings, rewriter.Insert(node.op(), inputs, std::move(attributes), 1).output(),
             rewriter);
  return true;
}

}  // namespace foldc
