// Rules for If, Loop and Scan, and the types of their subgraphs' inputs.
#include "compiler/infer/control_flow.h"

#include <algorithm>
#include <array>

#include "compiler/infer/rules.h"
#include "compiler/ir/polynomial.h"

namespace foldc {
namespace {

// Each guess at the shapes that a loop keeps infers the loops inside it. Deeper ones get one.
constexpr int kDeepestRetry = 4;

// What holds of a value that is one or the other.
Type Either(const Type& a, const Type& b) {
  if (a.kind != b.kind) return {};
  Type type{
      .kind = a.kind, .dtype = a.dtype == DType::kUndefined ? b.dtype : a.dtype, .other = a.other};
  if (a.content && b.content)
    type.content = std::make_shared<const Type>(Either(*a.content, *b.content));
  if (!a.dims || a.rank() != b.rank()) return type;
  Dims& dims = type.dims.emplace();
  for (int axis = 0; axis < a.rank(); ++axis) {
    dims.push_back(a.dim(axis).SurelyEquals(b.dim(axis)) ? a.dim(axis) : Dim());
  }
  return type;
}

Type WithoutShape(const Type& type) {
  return Either(type,
                {.kind = type.kind,
                 .content = type.content ? std::make_shared<const Type>(WithoutShape(*type.content))
                                         : nullptr});
}

int KnownSizes(const Type& type) {
  if (type.content) return KnownSizes(*type.content);
  return type.dims ? 1 + type.rank() -
                         static_cast<int>(std::ranges::count_if(*type.dims, &Dim::is_unknown))
                   : 0;
}

Type SeenFromOutside(Type type, const OuterSizes& outer) {
  if (type.dims) {
    std::ranges::replace_if(
        *type.dims, [&](const Dim& size) { return !outer.Decide(size); }, Dim());
  }
  return type;
}

Type Stacked(const Type& slice, int64_t axis, const Dim& count, const OuterSizes& outer) {
  Type type = SeenFromOutside(Type::OfTensor(slice.dtype, slice.dims), outer);
  if (!type.dims) return type;
  const absl::StatusOr<int> position = NormalizeAxis(axis, slice.rank() + 1);
  if (!position.ok()) return Type::OfTensor(slice.dtype);
  type.dims->insert(type.dims->begin() + *position, count);
  return type;
}

// Where a loop's carried values lie among the node's and the body's inputs and outputs.
struct Carried {
  Graph* body;
  int count;
  int first_input;        // Of both node and body.
  int first_body_output;  // Those of the node start at 0.
};

absl::StatusOr<Carried> ReadCarried(const Node& node) {
  Carried carried{.body = node.subgraph("body")};
  if (carried.body == nullptr) return Invalid("it lacks a body");
  const int64_t inputs = std::ssize(carried.body->inputs());
  if (node.Is("Loop")) {
    carried.first_input = 2;
    carried.first_body_output = 1;
    carried.count = std::max(node.num_inputs() - 2, 0);
  } else {
    if (node.opset() < 9) return Declined("Scan before opset 9 has a batch axis");
    const int64_t scanned = node.attributes().Int("num_scan_inputs", 0);
    if (scanned < 1 || scanned > node.num_inputs())
      return Invalid("num_scan_inputs is out of range");
    carried.count = node.num_inputs() - static_cast<int>(scanned);
  }
  const int64_t outputs = std::ssize(carried.body->outputs()) - carried.first_body_output;
  if (inputs != std::max(node.num_inputs(), carried.first_input) || outputs < carried.count ||
      outputs < node.num_outputs()) {
    return Invalid("its body's inputs and outputs do not match its own");
  }
  return carried;
}

int64_t ListedAxis(const Node& node, std::string_view attribute, size_t index) {
  const Ints axes = node.attributes().IntList(attribute);
  return index < axes.size() ? axes[index] : 0;
}

void SetScannedInputs(const Node& scan, const Carried& carried) {
  for (int i = carried.count; i < scan.num_inputs(); ++i) {
    const Type& whole = InputType(scan, i);
    Type slice = Type::OfTensor(whole.dtype);
    const absl::StatusOr<int> axis =
        NormalizeAxis(ListedAxis(scan, "scan_input_axes", i - carried.count), whole.rank());
    if (whole.dims && axis.ok()) {
      slice.dims = whole.dims;
      slice.dims->erase(slice.dims->begin() + *axis);
    }
    carried.body->inputs()[i]->set_type(std::move(slice));
  }
}

int Depth(const Node& node) {
  const Node* parent = node.graph().parent();
  return parent == nullptr ? 0 : 1 + Depth(*parent);
}

void ForgetShapes(const Graph& body) {
  ForEachNode(body, [](const Node& inner) {
    for (Value* output : inner.outputs()) {
      if (output != nullptr) output->set_type(WithoutShape(output->type()));
    }
  });
}

// Guesses that each carried value keeps its first shape, and gives up what the body contradicts.
void InferBody(const Node& node, const Carried& carried) {
  Types types;
  for (int i = 0; i < carried.count; ++i) {
    const Type& first = InputType(node, carried.first_input + i);
    types.push_back(Either(first, first));
  }
  const auto set_types = [&] {
    for (int i = 0; i < carried.count; ++i)
      SetInferredType(*carried.body->inputs()[carried.first_input + i], types[i]);
  };
  const int guesses = Depth(node) <= kDeepestRetry ? 4 : 1;
  for (int guess = 0; guess < guesses; ++guess) {
    set_types();
    InferTypes(*carried.body).IgnoreError();  // There are none in a subgraph.
    bool holds = true;
    for (int i = 0; i < carried.count; ++i) {
      const Type& next = carried.body->outputs()[carried.first_body_output + i]->type();
      Type wider = next.kind == types[i].kind ? Either(types[i], next) : WithoutShape(types[i]);
      holds = holds && KnownSizes(wider) == KnownSizes(types[i]);
      types[i] = std::move(wider);
    }
    if (holds) return;
  }
  std::ranges::transform(types, types.begin(), WithoutShape);
  set_types();
  ForgetShapes(*carried.body);  // Nothing that followed from a wrong guess may stay.
}

absl::Status InferLoop(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(const Carried carried, ReadCarried(node));
  Dim count;
  if (!node.Is("Loop")) {
    count = InputType(node, carried.count).dim(ListedAxis(node, "scan_input_axes", 0));
  } else {
    count = Trips(node);
  }
  const OuterSizes outer(node);
  for (int i = 0; i < node.num_outputs(); ++i) {
    const Type& result = carried.body->outputs()[carried.first_body_output + i]->type();
    if (i < carried.count) {
      const Type& first = InputType(node, carried.first_input + i);
      outputs[i] = result.kind == first.kind ? Either(first, result) : Type();
    } else if (node.Is("Loop") && count.Is(0)) {
      outputs[i] = Type::OfTensor(result.dtype);  // Runtimes differ on the shape.
    } else {
      outputs[i] =
          Stacked(result, ListedAxis(node, "scan_output_axes", i - carried.count), count, outer);
    }
  }
  return absl::OkStatus();
}

absl::Status InferIf(const Node& node, Types& outputs) {
  const std::array branches = {node.subgraph("else_branch"), node.subgraph("then_branch")};
  for (const Graph* branch : branches) {
    if (branch == nullptr || !branch->inputs().empty() ||
        branch->outputs().size() != outputs.size()) {
      return Invalid("each branch must have no inputs, and as many outputs as the node");
    }
  }
  const OuterSizes outer(node);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = SeenFromOutside(
        Either(branches[0]->outputs()[i]->type(), branches[1]->outputs()[i]->type()), outer);
  }
  return absl::OkStatus();
}

constexpr auto kRules = std::to_array<Rule>({
    {"If", InferIf, true},
    {"Loop Scan", InferLoop, true},
});

}  // namespace

absl::Span<const Rule> ControlFlowRules() { return kRules; }

OuterSizes::OuterSizes(const Node& node) {
  for (int i = 0; i < node.num_inputs(); ++i) Add(InputType(node, i));
  for (const Value* captured : node.CapturedValues()) Add(captured->type());
}

void OuterSizes::Add(const Type& type) {
  for (const std::optional<Dims>* sizes : {&type.dims, &type.elements}) {
    for (const Dim& size : sizes->value_or(Dims())) {
      for (const Dim& root : size.Roots()) keys_.insert(KeyOfDim(root));
    }
  }
}

bool OuterSizes::Decide(const Dim& size) const {
  return !size.is_unknown() && std::ranges::all_of(size.Roots(), [&](const Dim& root) {
    return !root.name().empty() || keys_.contains(KeyOfDim(root));
  });
}

bool InferSubgraphInputs(Node& node) {
  for (const Subgraph& subgraph : node.subgraphs()) {
    for (size_t i = 0; i < subgraph.graph->inputs().size(); ++i) {
      subgraph.graph->inputs()[i]->set_type(
          WithoutShape(subgraph.graph->input_ports()[i].declared));
    }
  }
  if (!node.Is("Loop") && !node.Is("Scan")) return false;
  const absl::StatusOr<Carried> carried = ReadCarried(node);
  if (!carried.ok()) return false;
  if (node.Is("Scan")) SetScannedInputs(node, *carried);
  for (int i = 0; i < carried->first_input; ++i) {
    // ONNX Runtime passes these as vectors of one element to a body that declares them so.
    const bool is_vector = carried->body->input_ports()[i].declared.rank() == 1;
    carried->body->inputs()[i]->set_type(
        Type::OfShape(i == 0 ? DType::kInt64 : DType::kBool, is_vector ? Shape{1} : Shape()));
  }
  InferBody(node, *carried);
  return true;
}

}  // namespace foldc
