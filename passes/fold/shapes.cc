// Folding what shapes decide, although some of their sizes are only known at run time.
#include <algorithm>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "compiler/infer/infer.h"
#include "compiler/ir/polynomial.h"
#include "compiler/onnx/schemas.h"
#include "passes/fold/passes.h"

namespace foldc {
namespace {

struct ShapeValues {
  absl::flat_hash_map<std::string, Value*> by_content;
};

std::optional<Tensor> KnownTensor(const Type& type) {
  const bool is_empty =
      type.dims && std::ranges::any_of(*type.dims, [](const Dim& size) { return size.Is(0); });
  if (!is_empty && (!type.elements || !std::ranges::all_of(*type.elements, &Dim::is_number)))
    return std::nullopt;
  const std::optional<Shape> shape = type.StaticShape();
  const int width = BytesOf(type.dtype);
  if (!shape || width == 0) return std::nullopt;
  std::string bytes;
  for (const Dim& element : type.elements.value_or(Dims())) {
    const int64_t number = element.number();
    bytes.append(reinterpret_cast<const char*>(&number), width);
  }
  return Tensor(type.dtype, *shape, Bytes::Copy(bytes.data(), bytes.size()));
}

// Nothing unless every element is known.
std::optional<std::string> ContentKey(const Type& type) {
  if (!type.elements || std::ranges::any_of(*type.elements, &Dim::is_unknown)) return std::nullopt;
  std::string key = type.ToString();
  for (const Dim& element : *type.elements) absl::StrAppend(&key, " ", KeyOfDim(element));
  return key;
}

bool IsVisibleAt(const Value& value, const Node& reader) {
  const Node* holder = &reader;
  while (holder != nullptr && &holder->graph() != &value.graph()) holder = holder->graph().parent();
  return holder != nullptr && !value.producer()->is_erased() && value.producer()->IsBefore(*holder);
}

// A -1 is only defined while the other sizes are not 0. A -1 in the `given` target vouches for
// every size but its own.
std::optional<Ints> ConstantTarget(const Type& input, const Dims& output, const Dims& given) {
  const auto inferred = std::ranges::find_if(given, [](const Dim& size) { return size.Is(-1); });
  const bool one_is_open = std::ranges::count_if(output, &Dim::is_number) + 1 == std::ssize(output);
  Ints target;
  bool may_be_empty = false;
  for (int axis = 0; axis < std::ssize(output); ++axis) {
    const Dim& size = output[axis];
    if (size.Is(0)) return std::nullopt;
    const bool is_copied = !size.is_number() && !one_is_open && size.SurelyEquals(input.dim(axis));
    const bool is_vouched_for = inferred != given.end() && inferred - given.begin() != axis;
    may_be_empty |= is_copied && !size.SurelyAtLeast(1) && !is_vouched_for;
    target.push_back(is_copied ? 0 : size.number());
  }
  const auto open = std::ranges::count(target, -1);
  if (open > 1 || (open == 1 && may_be_empty)) return std::nullopt;
  return target;
}

// Saving gives a value a second name by an Identity. A second run must take that for the same
// value, and not for another with equal elements.
bool OnlyRenames(const Node& node) { return node.Is("Identity"); }

}  // namespace

bool FoldKnownElements(Node& node, Rewriter& rewriter) {
  if (OnlyRenames(node)) return false;
  bool changed = false;
  for (Value* output : node.outputs()) {
    if (output == nullptr || !output->is_used()) continue;
    if (std::optional<Tensor> tensor = KnownTensor(output->type())) {
      rewriter.Replace(output, rewriter.Constant(*std::move(tensor), output->name()));
      changed = true;
    }
  }
  if (!changed && (node.Is("Shape") || node.Is("Size"))) {
    return rewriter.Missed(node,
                           absl::StrCat("its input's shape is ", node.input(0)->type().ToString()),
                           "pin the inputs with --input-shape");
  }
  return changed;
}

bool ShareShapeValues(Node& node, Rewriter& rewriter) {
  Value* value = node.output();
  if (value == nullptr || node.num_outputs() != 1 || OnlyRenames(node)) return false;
  const std::optional<std::string> key = ContentKey(value->type());
  if (!key) return false;
  Value*& first = rewriter.State<ShapeValues>().by_content[*key];
  if (first == nullptr || !IsVisibleAt(*first, node) || ContentKey(first->type()) != key) {
    first = value;
    return false;
  }
  rewriter.Replace(value, first);
  return true;
}

bool FixReshapeTarget(Node& node, Rewriter& rewriter) {
  if (!node.Is("Reshape") || node.input(1) == nullptr || node.input(1)->constant() != nullptr)
    return false;
  const std::optional<Dims>& output = node.output()->type().dims;
  if (!output) return false;
  const Dims given = KnownElements(*node.input(1)).value_or(Dims());
  const std::optional<Ints> target = ConstantTarget(node.input(0)->type(), *output, given);
  if (!target) {
    return rewriter.Missed(
        node,
        absl::StrCat("0 and -1 cannot express its result, ", node.output()->type().ToString()),
        "pin the inputs with --input-shape");
  }
  node.mutable_attributes().Erase("allowzero");
  rewriter.SetInput(node, 1, rewriter.Constant(Tensor::Vector(*target), node.input(1)->name()));
  return true;
}

bool FixExpandTarget(Node& node, Rewriter& rewriter) {
  if (SinceVersion(node.op()) == 0 || node.input(1)->constant() != nullptr) return false;
  const Type& input = node.input(0)->type();
  const Type& output = node.output()->type();
  if (!input.dims || !output.dims) return false;
  if (input.SurelySameShape(output)) {
    rewriter.Replace(node.output(), node.input(0));
    return true;
  }
  Ints target;
  for (int axis = -output.rank(); axis < 0; ++axis) {
    const Dim size = output.dim(axis);
    if (!size.is_number() && !size.SurelyEquals(input.dim(axis))) return false;
    target.push_back(size.is_number() ? size.number() : 1);
  }
  rewriter.SetInput(node, 1, rewriter.Constant(Tensor::Vector(target), node.input(1)->name()));
  return true;
}

bool FixSliceEnds(Node& node, Rewriter& rewriter) {
  const Value* given = node.input(2);
  if (!node.Is("Slice") || given == nullptr || given->dtype() != DType::kInt64 ||
      !given->type().elements)
    return false;
  const Dims& ends = *given->type().elements;
  const std::optional<Ints> axes =
      node.input(3) == nullptr ? Ints() : node.input(3)->ConstantInts();
  if (!axes || (node.input(3) != nullptr && axes->size() != ends.size())) return false;
  Ints constant;
  for (int i = 0; i < std::ssize(ends); ++i) {
    const Dim size = node.input(0)->type().dim(axes->empty() ? i : (*axes)[i]);
    if (!ends[i].is_number() && !(ends[i] - size).SurelyAtLeast(0)) return false;
    constant.push_back(ends[i].is_number() ? ends[i].number() : INT64_MAX);
  }
  const std::optional<Ints> steps =
      node.input(4) == nullptr ? Ints() : node.input(4)->ConstantInts();
  if (!steps || std::ranges::any_of(*steps, [](int64_t step) { return step < 0; })) return false;
  rewriter.SetInput(node, 2, rewriter.Constant(Tensor::Vector(constant), given->name()));
  return true;
}

}  // namespace foldc
