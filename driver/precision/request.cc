#include "driver/precision/request.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "driver/common/compare.h"
#include "driver/common/model_request.h"
#include "driver/common/tensor_file.h"
#include "driver/common/usage.h"
#include "driver/precision/search.h"

namespace foldc {
namespace {

using Files = std::map<int, std::vector<std::string>>;  // By input.

absl::StatusOr<std::set<int32_t>> NodesMatching(const Model& loaded,
                                                absl::Span<const std::string> patterns) {
  std::set<int32_t> nodes;
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const std::string& name) {
      return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    const auto names = [&](const Value* value) {
      return value != nullptr && matches(value->name());
    };
    bool is_found = false;
    ForEachNode(*loaded.graph, [&](const Node& node) {
      if (!matches(node.name) && !matches(node.op().type) &&
          std::ranges::none_of(node.outputs(), names)) {
        return;
      }
      nodes.insert(node.origins.begin(), node.origins.end());
      is_found = true;
    });
    if (!is_found) {
      return WithRemedy(BadUsage("--keep-fp32 ", Quoted(pattern), " matches no node"),
                        "give the name of a node, a value or an operator; * stands for any text");
    }
  }
  return nodes;
}

absl::StatusOr<Files> FilesByInput(const Graph& graph, absl::Span<const std::string> arguments) {
  Files files;
  for (const std::string& argument : arguments) {
    const absl::StatusOr<InputArgument> split = SplitInputArgument(graph, argument);
    if (!split.ok())
      return WithSubject(split.status(), absl::StrCat("--sample ", Quoted(argument)));
    files[split->input].emplace_back(split->text);
  }
  return files;
}

absl::StatusOr<size_t> CountSamples(const Graph& graph, const Files& files) {
  size_t count = 1;
  for (const auto& [input, paths] : files) count = std::max(count, paths.size());
  for (const auto& [input, paths] : files) {
    if (paths.size() == 1 || paths.size() == count) continue;
    return WithRemedy(BadUsage("input ", Quoted(graph.input_ports()[input].name), " has ",
                               paths.size(), " samples, but another has ", count),
                      "give each input one file, or one for every sample");
  }
  return count;
}

// A sample has its own shapes, whatever the model is compiled for.
absl::StatusOr<Sample> ReadSample(const Graph& loaded, const Files& files, size_t index,
                                  OptimizeOptions options, const PrepareModel& prepare) {
  std::map<std::string, Datum> feed;
  std::vector<InputShape> shapes;
  for (const auto& [input, paths] : files) {
    Port port = loaded.input_ports()[input];
    if (std::ranges::count(options.input_values, port.name, &InputValue::name) > 0) continue;
    Datum& datum = feed[port.name];
    // What --input-shape overrides is no limit.
    if (PinnedPort(port, options.input_shapes).declared.ToString() != port.declared.ToString()) {
      port.declared.dims.reset();
    }
    FOLDC_ASSIGN_OR_RETURN(datum, ReadInputFile(port, paths[index % paths.size()]));
    if (datum.is_tensor()) shapes.push_back({port.name, datum.tensor().shape()});
  }
  options.input_shapes = std::move(shapes);
  Sample sample;
  FOLDC_ASSIGN_OR_RETURN(sample.model, prepare(options));
  for (const Port& port : sample.model.graph->input_ports()) {
    if (!feed.contains(port.name) && !port.default_value) {
      return WithRemedy(BadUsage("there is no sample of input ", Quoted(port.name)),
                        "add --sample NAME=FILE.npy");
    }
    sample.inputs.push_back(feed[port.name]);
  }
  return sample;
}

}  // namespace

absl::StatusOr<Fp32Nodes> ChooseFp32Nodes(const Model& loaded, const OptimizeOptions& options,
                                          const HalfRequest& request, const PrepareModel& prepare,
                                          Observer& observer) {
  Fp32Nodes nodes;
  FOLDC_ASSIGN_OR_RETURN(nodes.named, NodesMatching(loaded, request.kept_patterns));
  if (request.samples.empty()) return nodes;
  observer.Begin("reading the samples");
  FOLDC_ASSIGN_OR_RETURN(const Files files, FilesByInput(*loaded.graph, request.samples));
  FOLDC_ASSIGN_OR_RETURN(const size_t count, CountSamples(*loaded.graph, files));
  std::vector<Sample> samples;
  for (size_t index = 0; index < count; ++index) {
    FOLDC_ASSIGN_OR_RETURN(samples.emplace_back(),
                           ReadSample(*loaded.graph, files, index, options, prepare));
  }
  const double tolerance = request.tolerance < 0 ? kReducedPrecisionTolerance : request.tolerance;
  return SearchFp32Nodes(std::move(samples), std::move(nodes), tolerance, observer);
}

}  // namespace foldc
