#include "driver/device/job.h"

#include <algorithm>

#include "compiler/io/load.h"
#include "compiler/ir/clone.h"
#include "driver/common/random_input.h"
#include "driver/common/tensor_file.h"
#include "driver/common/usage.h"
#include "passes/interface.h"
#include "passes/sizes/made_up_sizes.h"

namespace foldc {
namespace {

bool HasValue(const Job& job, std::string_view name) {
  return std::ranges::any_of(job.options.input_values,
                             [&](const InputValue& value) { return value.name == name; });
}

OptimizeOptions WithFedShapes(const Job& job) {
  OptimizeOptions options = job.options;
  std::erase_if(options.input_shapes,
                [&](const InputShape& pinned) { return job.feed.contains(pinned.name); });
  for (const auto& [name, datum] : job.feed) {
    const auto is_optional = [&](const Port& port) {
      return port.name == name && port.declared.kind == Type::Kind::kOptional;
    };
    if (datum.is_tensor() && std::ranges::none_of(job.model.graph->input_ports(), is_optional))
      options.input_shapes.push_back({name, datum.tensor().shape()});
  }
  return options;
}

// What neither the feed nor --input-shape decides has its typical size.
absl::StatusOr<Model> AtFedOrTypicalSizes(const Job& job) {
  FOLDC_ASSIGN_OR_RETURN(Model model, WithInterface(job.model, WithFedShapes(job)));
  OptimizeOptions typical{.dims = job.options.dims};
  for (DimRange& range : typical.dims) range.min = range.max = range.typical;
  if (!typical.dims.empty()) FOLDC_RETURN_IF_ERROR(ApplyInterface(model, typical).status());
  return model;
}

absl::Status FeedFile(Job& job, std::string_view argument, Observer& observer) {
  Graph& graph = *job.model.graph;
  const absl::StatusOr<InputArgument> split = SplitInputArgument(graph, argument);
  if (!split.ok()) return WithSubject(split.status(), absl::StrCat("--input ", Quoted(argument)));
  Port& port = graph.mutable_input_port(split->input);
  if (job.feed.contains(port.name)) return BadUsage("input ", Quoted(port.name), " is given twice");
  if (HasValue(job, port.name)) {
    observer.Note(
        absl::StrCat("--input-value fixes ", Quoted(port.name), ", so its file is not read"));
    return absl::OkStatus();
  }
  FOLDC_ASSIGN_OR_RETURN(job.feed[port.name],
                         ReadInputFile(PinnedPort(port, job.options.input_shapes), split->text));
  port.default_value.reset();
  return absl::OkStatus();
}

// The first sizes with which no node is invalid. An open first dimension is nearly always the
// batch, and 1 suits it.
std::vector<Shape> ShapesToTry(const Model& model) {
  const Graph& graph = *model.graph;
  for (const TrialSizes& sizes : kTrialSizes) {
    std::vector<Shape> shapes = MakeUpShapes(graph, {}, {.first = 1, .other = sizes.other});
    OptimizeOptions trial;
    for (size_t i = 0; i < shapes.size(); ++i) {
      const Port& port = graph.input_ports()[i];
      if (port.declared.dims && !port.declared.StaticShape() && !port.default_value) {
        trial.input_shapes.push_back({port.name, shapes[i]});
      }
    }
    if (trial.input_shapes.empty() || WithInterface(model, trial).ok()) return shapes;
  }
  return MakeUpShapes(graph, {}, {.first = 1, .other = kTrialSizes[0].other});
}

void NoteMadeUp(absl::Span<const std::string> inputs, Observer& observer) {
  constexpr size_t kListed = 4;
  for (const std::string& input : inputs.subspan(0, kListed)) {
    observer.Note(absl::StrCat(input, "; --input-shape changes that"));
  }
  if (inputs.size() > kListed) {
    observer.Note(absl::StrCat("the shapes of ", inputs.size() - kListed, " more are made up too"));
  }
}

absl::Status FeedTheRest(Job& job, std::optional<uint64_t> seed, Observer& observer) {
  // Pinning one input pins the dimensions of that name in the others.
  FOLDC_ASSIGN_OR_RETURN(const Model pinned, AtFedOrTypicalSizes(job));
  const Graph& graph = *pinned.graph;
  const std::vector<Shape> shapes = seed ? ShapesToTry(pinned) : std::vector<Shape>();
  std::vector<std::string> missing;
  std::vector<std::string> made_up;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Port& port = graph.input_ports()[i];
    if (port.default_value || job.feed.contains(port.name)) continue;
    if (port.declared.kind == Type::Kind::kOptional) continue;
    if (!seed || !port.declared.dims) {
      missing.push_back(absl::StrCat(Quoted(port.name), " ", port.declared.ToString()));
      continue;
    }
    const absl::StatusOr<Tensor> value =
        RandomInput(*graph.inputs()[i], shapes[i], (*seed << 16) + i);
    if (!value.ok()) return WithRemedy(value.status(), "give it with --input NAME=FILE");
    job.feed[port.name] = *value;
    job.has_made_up_inputs = true;
    if (port.declared.StaticShape()) continue;
    made_up.push_back(absl::StrCat("input ", Quoted(port.name), " is taken as ",
                                   Type::OfShape(value->dtype(), shapes[i]).ToString()));
  }
  NoteMadeUp(made_up, observer);
  if (missing.empty()) return absl::OkStatus();
  const std::string list = absl::StrJoin(missing, ", ");
  if (!seed)
    return WithRemedy(BadUsage("no file is given for ", list), "add --input NAME=FILE.npy");
  return WithRemedy(Declined("foldc cannot make up ", list),
                    "give it with --input NAME=FILE, or a tensor's shape with --input-shape");
}

}  // namespace

absl::StatusOr<Job> LoadJob(const JobRequest& request, Observer& observer) {
  observer.Begin("loading the model");
  Job job{.path = request.model_path};
  if (request.takes_compiled_file && IsCompiledFile(job.path)) {
    if (!request.model.input_values.empty() || !request.model.outputs.empty()) {
      return WithRemedy(BadUsage(job.path, " is compiled already, so its ports cannot change"),
                        "give --input-value and --outputs to foldc compile");
    }
    FOLDC_ASSIGN_OR_RETURN(job.compiled, LoadCompiledFile(job.path));
    job.model = InputsOnly(*job.compiled);
    job.model.files = {job.path};
  } else {
    FOLDC_ASSIGN_OR_RETURN(job.model, LoadModel(job.path));
  }
  FOLDC_ASSIGN_OR_RETURN(job.options, ResolveRequest(request.model, *job.model.graph));
  for (const std::string& argument : request.input_files) {
    FOLDC_RETURN_IF_ERROR(FeedFile(job, argument, observer));
  }
  for (const std::string& argument : request.sample_files) {
    const absl::StatusOr<InputArgument> split = SplitInputArgument(*job.model.graph, argument);
    if (!split.ok() || job.feed.contains(job.model.graph->input_ports()[split->input].name))
      continue;
    FOLDC_RETURN_IF_ERROR(FeedFile(job, argument, observer));
  }
  FOLDC_RETURN_IF_ERROR(WithSubject(FeedTheRest(job, request.seed, observer), job.path));
  return job;
}

OptimizeOptions PinnedToFeed(const Job& job) {
  OptimizeOptions options = WithFedShapes(job);
  const std::vector<Port>& ports = job.model.graph->input_ports();
  for (InputShape& pinned : options.input_shapes) {
    const auto port = std::ranges::find(ports, pinned.name, &Port::name);
    for (int axis = 0; port != ports.end() && axis < port->declared.rank(); ++axis) {
      if (std::ranges::count(options.dims, AxisName(*port, axis), &DimRange::name) > 0)
        pinned.shape[axis] = -1;
    }
  }
  return options;
}

absl::StatusOr<Model> WithInterface(const Model& model, const OptimizeOptions& options) {
  Model copy = CloneModel(model);
  FOLDC_RETURN_IF_ERROR(ApplyInterface(copy, options).status());
  return copy;
}

std::vector<Datum> InputsOf(const Graph& graph, const Feed& feed) {
  std::vector<Datum> inputs;
  for (const Port& port : graph.input_ports()) {
    const auto found = feed.find(port.name);
    inputs.push_back(found == feed.end() ? Datum() : found->second);
  }
  return inputs;
}

void NoteDefaults(absl::Span<const std::string> names, Observer& observer) {
  constexpr size_t kListed = 3;
  if (names.empty()) return;
  std::string list =
      absl::StrJoin(names.subspan(0, kListed), ", ",
                    [](std::string* out, const std::string& name) { *out += Quoted(name); });
  if (names.size() > kListed) absl::StrAppend(&list, " and ", names.size() - kListed, " more");
  observer.Note(absl::StrCat("overridable initializers are taken at their defaults: ", list));
}

}  // namespace foldc
