// From lowered graphs to a plan.
#ifndef FOLDC_CODEGEN_CODEGEN_H_
#define FOLDC_CODEGEN_CODEGEN_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "codegen/ir/remark.h"
#include "codegen/target/target.h"
#include "compiler/ir/graph.h"
#include "passes/precision/plan.h"
#include "runtime/plan/plan.h"

namespace foldc {

// The measured best variant of each kernel, by Tunable::key.
using TuningChoices = std::map<std::string, std::string, std::less<>>;

// What the user says of a dimension that stays free.
struct SizeRange {
  int64_t min = 0;
  int64_t typical = 0;  // Steers the choice of kernels.
  int64_t max = 0;
};

struct CodegenOptions {
  Precision precision = Precision::kFp32;
  Storage storage = Storage::kBuffer;
  bool half_arithmetic = false;  // With fp16: GEMMs multiply halves, and add every few to floats.
  std::vector<Target> targets;   // One schedule for each, best first.
  TuningChoices tuning;
  int trial_rounds = 0;  // How many variants of each kernel CompiledModel::trials may hold.
  Fp32Nodes fp32_nodes;  // Beyond those that the graph itself shows.
  std::map<std::string, SizeRange, std::less<>> size_ranges;  // By the dimension's name.
  std::vector<runtime::StatePair> state;  // Each port once. The plan says which are in place.

  // Of PipelinePasses().
  std::vector<std::string> skipped_passes;
  std::vector<std::string> dumped_passes;
  std::function<void(std::string_view pass, std::string_view pipeline)> dump;
  bool verifies_each_pass = false;
};

// A kernel that has several variants, which all compute the same.
struct Tunable {
  std::string key;                    // Names the problem, not the model or the node.
  std::vector<std::string> variants;  // Most promising first.
  std::string chosen;
  int schedule = 0;
  int signature = 0;
  int step = 0;
};

// A target's schedule with other variants of its kernels, for a runner to time on its device.
struct TrialSchedule {
  runtime::Schedule schedule;
  std::vector<Tunable> tunables;
};

struct CompiledModel {
  runtime::Plan plan;
  std::vector<Bytes> weights;  // As Plan::weight_bytes lists them.
  std::vector<Tunable> tunables;
  std::vector<TrialSchedule> trials;  // They share the plan's sources, sizes and weights.
  PrecisionAccount precision;         // Of the first graph, for fp16.
  std::vector<StageRemark> remarks;   // Of the first graph.
};

// `graphs` are one model after lowering, once for each set of input shapes. Declines with one
// message that lists every unsupported node.
absl::StatusOr<CompiledModel> BuildPlan(absl::Span<const Graph* const> graphs,
                                        const CodegenOptions& options);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_CODEGEN_H_
