#include "driver/device/job.h"

#include <algorithm>

#include "compiler/io/load.h"
#include "compiler/ir/clone.h"
#include "driver/common/random_input.h"
#include "driver/common/tensor_file.h"
#include "driver/common/usage.h"
#include "passes/interface.h"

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
    if (datum.is_tensor()) options.input_shapes.push_back({name, datum.tensor().shape()});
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

// An open first dimension is nearly always the batch, and 1 suits it. No size suits all others.
std::optional<Shape> ShapeToTry(Type type, std::string_view name, Observer& observer) {
  if (type.StaticShape() || type.rank() < 1) return type.StaticShape();
  if (!type.dims->front().is_number()) type.dims->front() = 1;
  if (type.StaticShape()) {
    observer.Note(absl::StrCat("input ", Quoted(name), " is taken as ", type.ToString(),
                               "; --input-shape changes that"));
  }
  return type.StaticShape();
}

absl::Status FeedTheRest(Job& job, std::optional<uint64_t> seed, Observer& observer) {
  // Pinning one input pins the dimensions of that name in the others.
  FOLDC_ASSIGN_OR_RETURN(const Model pinned, AtFedOrTypicalSizes(job));
  const Graph& graph = *pinned.graph;
  std::vector<std::string> missing;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Port& port = graph.input_ports()[i];
    if (port.default_value || job.feed.contains(port.name)) continue;
    if (port.declared.kind == Type::Kind::kOptional) continue;
    const auto shape = seed ? ShapeToTry(port.declared, port.name, observer) : std::nullopt;
    if (seed && shape) {
      FOLDC_ASSIGN_OR_RETURN(job.feed[port.name],
                             RandomInput(*graph.inputs()[i], *shape, (*seed << 16) + i));
      job.has_made_up_inputs = true;
    } else {
      missing.push_back(absl::StrCat(Quoted(port.name), " ", port.declared.ToString()));
    }
  }
  if (missing.empty()) return absl::OkStatus();
  const std::string list = absl::StrJoin(missing, ", ");
  if (!seed)
    return WithRemedy(BadUsage("no file is given for ", list), "add --input NAME=FILE.npy");
  return WithRemedy(Declined("some dimensions are not pinned: ", list),
                    "pin them with --input-shape NAME:1,3,224,224, or give --input NAME=FILE.npy");
}

}  // namespace

absl::StatusOr<Job> LoadJob(const JobRequest& request, Observer& observer) {
  observer.Begin("loading the model");
  Job job{.path = request.model_path};
  FOLDC_ASSIGN_OR_RETURN(job.model, LoadModel(job.path));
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
