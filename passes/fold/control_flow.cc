// Inlining functions, decided branches and short loops.
#include "compiler/infer/control_flow.h"

#include <algorithm>

#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/io/functions.h"
#include "compiler/io/passed_graphs.h"
#include "compiler/onnx/schemas.h"
#include "compiler/tensor/elements.h"
#include "folding_kernels/evaluator.h"
#include "passes/fold/passes.h"
#include "passes/limits.h"

namespace foldc {
namespace {

constexpr int64_t kLongestUnrolledRecurrence = 4;

struct Unrolled {
  int64_t nodes = 0;
};

// Moves the body to the model's opsets, unless an operator means something else there.
bool AdoptOpsets(const Graph& body, const Model& model) {
  bool is_compatible = true;
  ForEachNode(body, [&](Node& node) {
    OpName op = node.op();
    op.opset = model.OpsetOf(op.domain);
    if (op.opset == 0) return;
    if (SinceVersion(op) == SinceVersion(node.op())) {
      node.set_op(std::move(op));
    } else {
      is_compatible = false;
    }
  });
  return is_compatible;
}

// A random node draws on in each turn, where copies of it might all draw the same numbers.
bool DrawsByTurn(const Node& loop, const Rewriter& rewriter) {
  bool found = IsRandom(loop);
  ForEachNode(*loop.subgraph("body"), [&](const Node& inner) {
    // A call that could not be inlined may hide one.
    found =
        found || inner.attributes().Has("seed") || FindFunction(rewriter.model(), inner) != nullptr;
  });
  return found;
}

// What a loop stacks that never runs. Like ONNX Runtime, it takes a size that is not known for 0.
Value* EmitEmptyStack(const Value& slice, Rewriter& rewriter) {
  Shape shape = {0};
  for (const Dim& size : slice.type().dims.value_or(Dims()))
    shape.push_back(std::max<int64_t>(size.number(), 0));
  return rewriter.Constant(Tensor(slice.dtype(), shape, Bytes()), slice.name());
}

bool MayUnroll(const Node& node, int64_t trips, Rewriter& rewriter) {
  if (trips > 0 && DrawsByTurn(node, rewriter))
    return rewriter.Missed(node, "its turns may draw different random numbers");
  int64_t size = node.num_outputs();
  ForEachNode(*node.subgraph("body"), [&](const Node& /*inner*/) { ++size; });
  const int64_t limit = LimitsOf(rewriter).unrolled_nodes;
  int64_t& total = rewriter.State<Unrolled>().nodes;
  if (trips > limit / size || total > kMaxNodes / 10) {
    return rewriter.Missed(node, absl::StrCat("its ", trips, " iterations are too many to unroll"));
  }
  total += trips * size;
  return true;
}

int64_t Listed(const Node& node, std::string_view attribute, size_t index) {
  const Ints list = node.attributes().IntList(attribute);
  return index < list.size() ? list[index] : 0;
}

// The values that pass from one iteration to the next, and those that each one yields.
struct Iterations {
  void Record(ValueSpan results) {
    yielded.resize(results.size() - carried.size());
    std::ranges::copy(results.first(carried.size()), carried.begin());
    for (size_t i = 0; i < yielded.size(); ++i) yielded[i].push_back(results[carried.size() + i]);
  }

  void Finish(const Node& node, Rewriter& rewriter) {
    std::vector<Value*> outputs = carried;
    for (size_t i = 0; i < yielded.size(); ++i) {
      if (Listed(node, "scan_output_directions", i) != 0) std::ranges::reverse(yielded[i]);
      outputs.push_back(EmitStack(rewriter, yielded[i], Listed(node, "scan_output_axes", i)));
    }
    ReplaceOutputs(node, outputs, rewriter);
  }

  std::vector<Value*> carried;
  std::vector<std::vector<Value*>> yielded;
};

}  // namespace

void ReplaceOutputs(const Node& node, ValueSpan values, Rewriter& rewriter) {
  for (Value* output : node.outputs()) {
    if (output != nullptr && output->is_used())
      rewriter.Replace(output, values[output->output_index()]);
  }
}

bool InlineFunction(Node& node, Rewriter& rewriter) {
  const Function* function = FindFunction(rewriter.model(), node);
  // A runtime prefers its own kernel to a function of the same name.
  if (function == nullptr || node.num_outputs() == 0 || SinceVersion(node.op()) != 0) return false;
  const absl::StatusOr<std::unique_ptr<Graph>> body = LocalFunctionBody(*function, node);
  if (IsDeclined(body.status())) return rewriter.Missed(node, body.status().message());
  if (!body.ok()) return rewriter.Fail(node, body.status());
  if (!AdoptOpsets(**body, rewriter.model()) && LimitsOf(rewriter).keeps_opset) {
    return rewriter.Missed(node, "its function imports another opset than the model");
  }
  // A node without a seed draws by its output's name, which two calls must not share.
  ForEachNode(**body, [&](const Node& inner) {
    const bool may_draw = IsRandom(inner) || FindFunction(rewriter.model(), inner) != nullptr;
    if (may_draw && inner.output() != nullptr && node.output() != nullptr)
      inner.output()->set_name(absl::StrCat(node.output()->name(), "_", inner.output()->name()));
  });
  ReplaceOutputs(node, rewriter.Inline(**body, BodyInputs(node)), rewriter);
  return true;
}

bool InlineIf(Node& node, Rewriter& rewriter) {
  if (!node.Is("If")) return false;
  const std::optional<Ints> condition = node.input(0)->ConstantInts();
  if (!condition || condition->size() != 1) {
    return rewriter.Missed(node, "its condition is only known at run time",
                           "--input-shape or --input-value may decide it");
  }
  const Graph& branch = *node.subgraph(condition->front() != 0 ? "then_branch" : "else_branch");
  ReplaceOutputs(node, rewriter.Inline(branch, {}), rewriter);
  return true;
}

bool UnrollLoop(Node& node, Rewriter& rewriter) {
  if (!node.Is("Loop")) return false;
  const std::optional<int64_t> trips = TripCount(node);
  if (!trips) return rewriter.Missed(node, "its trip count is only known at run time");
  const Graph& body = *node.subgraph("body");
  Iterations iterations{
      .carried = {node.inputs().begin() + std::min(2, node.num_inputs()), node.inputs().end()}};
  if (*trips == 0 && node.outputs().size() > iterations.carried.size()) {
    const ValueSpan slices = body.outputs().subspan(1 + iterations.carried.size());
    if (!LimitsOf(rewriter).unrolls_stacks ||
        !std::ranges::all_of(slices, IsNumeric, &Value::dtype))
      return false;
    for (const Value* slice : slices)
      iterations.carried.push_back(EmitEmptyStack(*slice, rewriter));
  }
  if (!MayUnroll(node, *trips, rewriter)) return false;
  const auto constant = [&](int input, const Tensor& scalar) {
    const Value& parameter = *body.inputs()[input];
    return rewriter.Constant(scalar.Reshaped(Shape(parameter.rank() == 1 ? 1 : 0, 1)),
                             parameter.name());
  };
  for (int64_t trip = 0; trip < *trips; ++trip) {
    std::vector<Value*> inputs = {constant(0, Tensor::Scalar(trip)),
                                  constant(1, MakeScalar(DType::kBool, 1))};
    inputs.insert(inputs.end(), iterations.carried.begin(), iterations.carried.end());
    iterations.Record(ValueSpan(rewriter.Inline(body, inputs)).subspan(1));
  }
  iterations.Finish(node, rewriter);
  return true;
}

bool UnrollScan(Node& node, Rewriter& rewriter) {
  if (!node.Is("Scan") || node.opset() < 9 || !LimitsOf(rewriter).unrolls_stacks) return false;
  const int64_t carried = node.num_inputs() - node.attributes().Int("num_scan_inputs", 0);
  const ValueSpan scanned = node.inputs().subspan(carried);
  const int64_t trips = scanned[0]->type().dim(Listed(node, "scan_input_axes", 0)).number();
  if (trips < 1) return rewriter.Missed(node, "its length is only known at run time");
  // Integers may decide shapes, and constants may fold, once the turns are written out.
  const auto is_data = [](const Value* value) {
    return IsFloat(value->dtype()) || value->dtype() == DType::kBool;
  };
  if (trips > kLongestUnrolledRecurrence && scanned[0]->constant() == nullptr &&
      std::ranges::all_of(node.inputs(), is_data)) {
    return rewriter.Missed(node, "a recurrence runs as a loop");
  }
  if (!MayUnroll(node, trips, rewriter)) return false;
  Iterations iterations{.carried = {node.inputs().begin(), node.inputs().begin() + carried}};
  for (int64_t trip = 0; trip < trips; ++trip) {
    std::vector<Value*> inputs = iterations.carried;
    for (size_t i = 0; i < scanned.size(); ++i) {
      const int64_t index = Listed(node, "scan_input_directions", i) != 0 ? trips - 1 - trip : trip;
      inputs.push_back(
          rewriter.Emit("Gather", {scanned[i], rewriter.Constant(Tensor::Scalar(index), "index")},
                        {{"axis", Listed(node, "scan_input_axes", i)}}));
    }
    iterations.Record(rewriter.Inline(*node.subgraph("body"), inputs));
  }
  iterations.Finish(node, rewriter);
  return true;
}

}  // namespace foldc
