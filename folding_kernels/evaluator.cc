#include "folding_kernels/evaluator.h"

#include <algorithm>
#include <array>
#include <new>
#include <stdexcept>

#include "absl/container/flat_hash_map.h"
#include "compiler/io/functions.h"
#include "compiler/ops/definitions.h"
#include "compiler/ops/random.h"
#include "folding_kernels/registry.h"

namespace foldc {
namespace {

using Data = std::vector<Datum>;
using Observer = decltype(EvaluationOptions::observer);

constexpr int kNewestOpset = 27;
constexpr int kMaxDepth = 200;
// What visiting a node costs, in units of work. It bounds loops over tiny tensors.
constexpr int kWorkPerNode = 500;

Datum NoOuterValue(const Value& /*value*/) { return {}; }

bool DrawsNumbers(const OpName& op) {
  return op.domain.empty() &&
         (op.type.starts_with("Random") || op.type == "Bernoulli" || op.type == "Multinomial");
}

bool MayBeTraining(const Node& dropout) {
  const Operands operands(dropout);
  const auto is_zero = [&](int index) { return operands.KnownNumber(index).value_or(1) == 0; };
  return operands.has(2) && !is_zero(2) && !is_zero(1);
}

absl::Status CheckInputs(const Kernel& kernel, const Call& call) {
  for (int i = 0; i < kernel.required_inputs; ++i) {
    if (!call.has(i)) return Invalid("input ", i, " is missing");
  }
  if (kernel.takes == kAnyData) return absl::OkStatus();
  for (int i = 0; i < call.node().num_inputs(); ++i) {
    if (!call.has(i)) continue;
    if (call.tensor(i) == nullptr) return Invalid("input ", i, " is not a tensor");
    if (kernel.takes == Kernel::Takes::kNumbers && !IsNumeric(call.dtype(i))) {
      return Declined("foldc does not evaluate it on ", call.dtype(i), " tensors");
    }
  }
  return absl::OkStatus();
}

Type TypeOf(const Datum& datum, const Value* value) {
  if (datum.is_tensor()) return Type::OfShape(datum.tensor().dtype(), datum.tensor().shape());
  if (datum.is_sequence() && !datum.sequence().empty()) {
    return {.kind = Type::Kind::kSequence,
            .content = std::make_shared<Type>(Type::OfTensor(datum.sequence()[0].dtype()))};
  }
  return value == nullptr ? Type{} : value->type();
}

absl::StatusOr<std::unique_ptr<Graph>> BodyOf(const Call& call, const Model* model) {
  const Node& node = call.node();
  if (const Function* function = model == nullptr ? nullptr : FindFunction(*model, node)) {
    if (!node.subgraphs().empty()) return Declined("it passes a graph, and has not been inlined");
    return LocalFunctionBody(*function, node);
  }
  if (HasDefinition(node.op())) return DefinitionOf(call);
  if (!HasSchemaFunction(node))
    return Declined("foldc cannot evaluate ", Quoted(QualifiedName(node.op())));
  std::vector<Type> types;
  types.reserve(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i)
    types.push_back(TypeOf(call.inputs()[i], node.input(i)));
  return SchemaFunctionBody(node, types);
}

absl::StatusOr<Data> Dispatch(Call& call, const Model* model) {
  const Node& node = call.node();
  if (node.op().domain.empty() && node.opset() > kNewestOpset) {
    return Declined("foldc knows opsets up to ", kNewestOpset);
  }
  FOLDC_RETURN_IF_ERROR(call.Spend(kWorkPerNode));
  if (const Kernel* kernel = FindKernel(node.op())) {
    FOLDC_RETURN_IF_ERROR(CheckInputs(*kernel, call));
    FOLDC_RETURN_IF_ERROR(kernel->run(call));
    return call.TakeOutputs();
  }
  FOLDC_ASSIGN_OR_RETURN(const std::unique_ptr<Graph> body, BodyOf(call, model));
  FOLDC_ASSIGN_OR_RETURN(Data outputs, call.Evaluate(*body, call.inputs()));
  outputs.resize(node.num_outputs());
  return outputs;
}

absl::StatusOr<Data> RunNode(const Node& node, absl::Span<const Datum> inputs, Session& session,
                             OuterValues outer) {
  if (std::ssize(inputs) != node.num_inputs()) {
    return Invalid("it has ", node.num_inputs(), " inputs, but is given ", inputs.size());
  }
  Call call(node, inputs, session, outer);
  try {
    return Dispatch(call, session.model);
  } catch (const std::bad_alloc&) {
    return Declined("there is not enough memory to evaluate it");
  } catch (const std::length_error&) {
    return Declined("there is not enough memory to evaluate it");
  }
}

// The values of one run of one graph.
class Frame {
 public:
  Frame(const Graph& graph, OuterValues outer) : graph_(&graph), outer_(outer) {
    for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
      for (const Value* value : Reads(*node)) slots_[value].last_reader = node;
    }
    for (const Value* value : graph.outputs()) slots_[value].last_reader = &graph.return_node();
  }

  Datum Get(const Value* value) const {
    if (value == nullptr) return {};
    if (const Tensor* constant = value->constant()) return *constant;
    if (&value->graph() != graph_) return outer_(*value);
    const auto slot = slots_.find(value);
    return slot == slots_.end() ? Datum() : slot->second.datum;
  }

  Data GetAll(ValueSpan values) const {
    Data data;
    data.reserve(values.size());
    for (const Value* value : values) data.push_back(Get(value));
    return data;
  }

  // Drops a value that nothing reads.
  void Set(const Value* value, Datum datum) {
    if (const auto slot = slots_.find(value); slot != slots_.end())
      slot->second.datum = std::move(datum);
  }

  void ReleaseAfter(const Node& node) {
    for (const Value* value : Reads(node)) {
      if (Slot& slot = slots_[value]; slot.last_reader == &node) slot.datum = {};
    }
  }

 private:
  struct Slot {
    Datum datum;
    const Node* last_reader = nullptr;
  };

  static std::vector<Value*> Reads(const Node& node) {
    std::vector<Value*> values =
        node.subgraphs().empty() ? std::vector<Value*>() : node.CapturedValues();
    values.insert(values.end(), node.inputs().begin(), node.inputs().end());
    return values;
  }

  const Graph* graph_;
  OuterValues outer_;
  absl::flat_hash_map<const Value*, Slot> slots_;
};

absl::StatusOr<Data> RunGraph(const Graph& graph, absl::Span<const Datum> inputs, Session& session,
                              OuterValues outer, const Observer& observer) {
  if (inputs.size() != graph.inputs().size()) {
    return Invalid("graph ", Quoted(graph.name), " has ", graph.inputs().size(),
                   " inputs, but is given ", inputs.size());
  }
  Frame frame(graph, outer);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<Tensor>& fallback = graph.input_ports()[i].default_value;
    frame.Set(graph.inputs()[i], inputs[i].is_nothing() && fallback ? Datum(*fallback) : inputs[i]);
  }
  const auto lookup = [&](const Value& value) { return frame.Get(&value); };
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    absl::StatusOr<Data> results = RunNode(*node, frame.GetAll(node->inputs()), session, lookup);
    if (!results.ok()) return WithSubject(results.status(), node->Describe());
    if (observer) FOLDC_RETURN_IF_ERROR(observer(*node, *results));
    for (int i = 0; i < node->num_outputs(); ++i)
      frame.Set(node->output(i), std::move((*results)[i]));
    frame.ReleaseAfter(*node);
  }
  return frame.GetAll(graph.outputs());
}

}  // namespace

absl::StatusOr<Data> Call::Evaluate(const Graph& graph, absl::Span<const Datum> inputs) {
  if (session_->depth >= kMaxDepth) return Declined("graphs nest more than ", kMaxDepth, " deep");
  FOLDC_RETURN_IF_ERROR(Spend(kWorkPerNode));
  ++session_->depth;
  absl::StatusOr<Data> outputs = RunGraph(graph, inputs, *session_, outer_, nullptr);
  --session_->depth;
  return outputs;
}

absl::StatusOr<Data> Call::EvaluateTurn(const Graph& body, absl::Span<const Datum> inputs,
                                        int64_t turn) {
  const uint64_t outer_key = session_->random_key;
  session_->random_key = Subkey<uint64_t>(outer_key, turn);
  absl::StatusOr<Data> outputs = Evaluate(body, inputs);
  session_->random_key = outer_key;
  return outputs;
}

bool IsRandom(const Node& node) {
  if (DrawsNumbers(node.op()) || (node.Is("Dropout") && MayBeTraining(node))) return true;
  for (const Subgraph& subgraph : node.subgraphs()) {
    for (const Node* inner = subgraph.graph->first_node(); inner != nullptr;
         inner = inner->next()) {
      if (IsRandom(*inner)) return true;
    }
  }
  return false;
}

bool CanEvaluate(const OpName& op) {
  if (FindKernel(op) != nullptr || HasDefinition(op)) return true;
  return HasSchemaFunction(Node(nullptr, op));
}

absl::StatusOr<Data> EvaluateNode(const Node& node, absl::Span<const Datum> inputs,
                                  const EvaluationLimits& limits, OuterValues outer) {
  Session session{.limits = limits};
  return RunNode(node, inputs, session, outer);
}

absl::StatusOr<Data> EvaluateNode(const Node& node, absl::Span<const Datum> inputs,
                                  const EvaluationLimits& limits) {
  return EvaluateNode(node, inputs, limits, NoOuterValue);
}

absl::StatusOr<Data> EvaluateGraph(const Graph& graph, absl::Span<const Datum> inputs,
                                   const EvaluationOptions& options) {
  Session session{.limits = options.limits, .random_key = Subkey<uint64_t>(options.seed, 0)};
  return RunGraph(graph, inputs, session, NoOuterValue, options.observer);
}

absl::StatusOr<Data> EvaluateModel(const Model& model, absl::Span<const Datum> inputs,
                                   const EvaluationOptions& options) {
  Session session{
      .limits = options.limits, .model = &model, .random_key = Subkey<uint64_t>(options.seed, 0)};
  return RunGraph(*model.graph, inputs, session, NoOuterValue, options.observer);
}

}  // namespace foldc
