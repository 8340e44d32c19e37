#include "driver/api/foldc/foldc.h"

#include "compiler/io/load.h"
#include "compiler/io/save.h"
#include "compiler/ir/clone.h"
#include "driver/compile/compile.h"
#include "driver/optimize/pass_names.h"
#include "driver/report/inspect.h"

namespace foldc {
namespace {

void Check(const absl::Status& status) {
  if (!status.ok()) throw Error(FormatError(status));
}

template <typename T>
T Checked(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

OptimizeOptions Combined(OptimizeOptions requested, const OptimizerOptions& options) {
  requested.size_threshold = options.size_threshold;
  for (const std::string& name : options.skipped_passes) {
    const std::vector<std::string> passes = PassesNamed(name);
    if (passes.empty()) throw Error("there is no pass " + Quoted(name));
    requested.skipped_passes.insert(requested.skipped_passes.end(), passes.begin(), passes.end());
  }
  return requested;
}

report::Format InternalFormat(ReportFormat format) {
  using enum report::Format;
  return std::array{kText, kJson, kDot, kHtml}.at(static_cast<size_t>(format));
}

}  // namespace

struct OnnxModel::State {
  ModelRequest request;
  Job job;
};

std::string Version() { return FOLDC_VERSION; }

OnnxModel::OnnxModel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

OnnxModel OnnxModel::Load(const std::filesystem::path& path, const ModelOptions& options) {
  auto state = std::make_shared<State>();
  state->request = {.input_shapes = options.input_shapes,
                    .input_values = options.input_values,
                    .freeze_initializers = options.freeze_initializers,
                    .outputs = options.outputs,
                    .dims = options.dims};
  Job& job = state->job;
  job.path = path;
  job.model = Checked(LoadModel(path));
  job.options = Checked(ResolveShapeSets(state->request, *job.model.graph))[0];
  return OnnxModel(std::move(state));
}

OptimizeSummary OnnxModel::Optimize(const std::filesystem::path& output,
                                    const OptimizerOptions& options) const {
  const Job& job = state_->job;
  Model model = CloneModel(job.model);
  const OptimizeOptions requested = Checked(ResolveRequest(state_->request, *job.model.graph));
  Checked(About(job.path, foldc::Optimize(model, Combined(requested, options))));
  int64_t nodes = 0;
  ForEachNode(*model.graph, [&](const Node&) { ++nodes; });
  return {.nodes_before = std::ssize(job.model.origins),
          .nodes_after = nodes,
          .bytes_before = job.model.file_bytes,
          .bytes_after = Checked(SaveModel(model, output)).bytes};
}

std::vector<std::filesystem::path> OnnxModel::Compile(const std::filesystem::path& folder,
                                                      const RunnerOptions& options) const {
  const CompileRequest request{.model_path = state_->job.path,
                               .model = state_->request,
                               .kernels = {.precision = options.precision,
                                           .storage = options.storage,
                                           .targets = options.targets,
                                           .tuning_path = options.tuning},
                               .folder = folder,
                               .name = options.name,
                               .weights = options.weights};
  Observer silent;
  return Checked(foldc::Compile(state_->job.model, request, silent)).files;
}

std::string OnnxModel::Report(ReportFormat format, const OptimizerOptions& options) const {
  const Job& job = state_->job;
  const OptimizeOptions combined = Combined(job.options, options);
  Inspection inspection = Checked(About(job.path, Inspection::Of(job.model, combined)));
  Observer silent;
  Check(AddKernels(job.model, combined, {}, inspection, silent));
  return Checked(inspection.Render(InternalFormat(format)));
}

}  // namespace foldc
