// Evaluates nodes and graphs on the CPU. A result is a value, declined with a reason (foldc cannot
// compute it, or it passes a limit), or invalid (the model is wrong). Results are the same bytes on
// any number of threads.
#ifndef FOLDC_FOLDING_KERNELS_EVALUATOR_H_
#define FOLDC_FOLDING_KERNELS_EVALUATOR_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "compiler/ir/model.h"
#include "compiler/tensor/datum.h"

namespace foldc {

struct EvaluationLimits {
  static constexpr int64_t kNone = std::numeric_limits<int64_t>::max();
  // Of any one tensor that is allocated for a result. Results that share an input's bytes are free.
  int64_t output_bytes = kNone;
  // In all, subgraphs included; about one unit for each element written or multiply-add.
  int64_t work = kNone;
  // Of a Loop that only its condition ends, once it has made a thousand trips.
  int64_t open_loop_work = kNone;
  int threads = 0;  // 0 for every core.
};

// Whether `status` declines because of the limit on output bytes.
bool ExceedsOutputLimit(const absl::Status& status);

// Whether it declines because of the limit on open loops.
bool ExceedsLoopLimit(const absl::Status& status);

// Whether the results may differ from run to run: a random operator, also in a subgraph, or a
// Dropout that may be training.
bool IsRandom(const Node& node);

// Whether there is a kernel, or a function body in ONNX, for the operator. It may still decline.
bool CanEvaluate(const OpName& op);

// Gives what a value from outside a node's subgraphs holds. Constants are not asked for.
using OuterValues = absl::FunctionRef<Datum(const Value&)>;

// `inputs` and the result have one entry for each of the node's inputs and outputs, omitted or
// not. Errors do not name `node`; they do name the nodes of its subgraphs.
absl::StatusOr<std::vector<Datum>> EvaluateNode(const Node& node, absl::Span<const Datum> inputs,
                                                const EvaluationLimits& limits, OuterValues outer);
// For a node whose subgraphs, if it has any, capture only constants.
absl::StatusOr<std::vector<Datum>> EvaluateNode(const Node& node, absl::Span<const Datum> inputs,
                                                const EvaluationLimits& limits = {});

struct EvaluationOptions {
  EvaluationLimits limits;
  uint64_t seed = 0;  // For random operators.
  // Sees the results of each node of the graph itself, in order. An error stops the evaluation.
  std::function<absl::Status(const Node&, absl::Span<const Datum>)> observer;
};

// `inputs` has one entry for each of the graph's inputs; nothing stands for its default. Each value
// is freed after its last use. Errors name the node.
absl::StatusOr<std::vector<Datum>> EvaluateGraph(const Graph& graph, absl::Span<const Datum> inputs,
                                                 const EvaluationOptions& options = {});
// The same for a model's graph, with calls of its local functions.
absl::StatusOr<std::vector<Datum>> EvaluateModel(const Model& model, absl::Span<const Datum> inputs,
                                                 const EvaluationOptions& options = {});

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_EVALUATOR_H_
