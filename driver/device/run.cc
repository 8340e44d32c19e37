#include "driver/device/run.h"

#include "compiler/base/status.h"
#include "driver/common/usage.h"
#include "folding_kernels/evaluator.h"

namespace foldc {
namespace {

absl::StatusOr<RunResult> RunOnEvaluator(const Job& job, Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(const Model model, WithInterface(job.model, PinnedToFeed(job)));
  std::vector<std::string> defaults;
  for (const Port& port : model.graph->input_ports()) {
    if (port.default_value) defaults.push_back(port.name);
  }
  NoteDefaults(defaults, observer);
  RunResult result{.device = "the CPU evaluator", .ports = model.graph->output_ports()};
  FOLDC_ASSIGN_OR_RETURN(result.outputs, EvaluateWithProgress(*model.graph, job.feed, "evaluating",
                                                              observer, nullptr, {}, job.seed));
  return result;
}

}  // namespace

absl::StatusOr<RunResult> RunOnOpenCl(const Job& job, const OptimizeOptions& options,
                                      const DeviceSetup& setup, Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(const auto running, DeviceModel::Start(job, options, setup, observer));
  observer.Begin(absl::StrCat("running on ", setup.device.name));
  RunResult result{.device = setup.device.name, .ports = running->output_ports()};
  running->execution().SetSeed(job.seed);
  FOLDC_ASSIGN_OR_RETURN(result.outputs, running->Run(job.feed));
  return result;
}

absl::StatusOr<RunResult> RunJob(const Job& job, const DeviceRequest& request, Observer& observer) {
  if (request.device == "cpu" && job.compiled) {
    return WithRemedy(BadUsage(job.path, " is compiled for OpenCL, so the evaluator cannot run it"),
                      "give --device opencl, or the .onnx file");
  }
  if (request.device == "cpu") return About(job.path, RunOnEvaluator(job, observer));
  FOLDC_ASSIGN_OR_RETURN(const DeviceSetup setup, SetUpDevice(request, job, observer));
  return About(job.path, RunOnOpenCl(job, PinnedToFeed(job), setup, observer));
}

absl::StatusOr<std::vector<Datum>> EvaluateWithProgress(const Graph& graph, const Feed& feed,
                                                        std::string_view activity,
                                                        Observer& observer, ValueData* values,
                                                        const EvaluationLimits& limits,
                                                        uint64_t seed) {
  int64_t done = 0;
  EvaluationOptions options{.limits = limits, .seed = seed};
  options.observer = [&](const Node& node, absl::Span<const Datum> results) {
    observer.Progress(activity, ++done, graph.num_nodes());
    for (int i = 0; values != nullptr && i < node.num_outputs(); ++i) {
      (*values)[node.output(i)] = results[i];
    }
    return absl::OkStatus();
  };
  return EvaluateGraph(graph, InputsOf(graph, feed), options);
}

}  // namespace foldc
