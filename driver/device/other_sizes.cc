#include "driver/device/other_sizes.h"

#include <algorithm>

#include "driver/common/random_input.h"
#include "passes/sizes/made_up_sizes.h"

namespace foldc {
namespace {

bool IsFree(const Port& port) {
  return port.declared.is_tensor() && !port.declared.StaticShape() && !port.default_value;
}

}  // namespace

bool HasFreeInputs(const Graph& graph) { return std::ranges::any_of(graph.input_ports(), IsFree); }

absl::StatusOr<Feed> FeedAtOtherSizes(const Job& job, size_t trial) {
  OptimizeOptions options = job.options;
  for (DimRange& range : options.dims) {
    const int64_t size = trial % 2 == 0 ? 1 : range.typical + (range.typical / 2) + 1;
    range.min = range.max = range.typical = std::clamp(size, range.min, range.max);
  }
  FOLDC_ASSIGN_OR_RETURN(const Model model, WithInterface(job.model, options));
  const Graph& graph = *model.graph;
  const std::vector<Shape> shapes = MakeUpShapes(graph, {}, kTrialSizes[trial]);
  Feed feed = job.feed;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Port& port = graph.input_ports()[i];
    const auto fed = feed.find(port.name);
    if (fed == feed.end() || !fed->second.is_tensor() || !port.declared.dims) continue;
    if (fed->second.tensor().shape() == shapes[i]) continue;
    FOLDC_ASSIGN_OR_RETURN(fed->second,
                           RandomInput(*graph.inputs()[i], shapes[i], ((trial + 1) << 16) + i));
  }
  return feed;
}

std::string FreeShapesText(const Graph& graph, const Feed& feed) {
  constexpr size_t kListed = 3;
  std::vector<std::string> shapes;
  for (const Port& port : graph.input_ports()) {
    const auto fed = feed.find(port.name);
    if (!IsFree(port) || fed == feed.end()) continue;
    shapes.push_back(absl::StrCat(Quoted(port.name), " ", ShapeText(fed->second.tensor().shape())));
  }
  if (shapes.size() > kListed) {
    shapes.resize(kListed);
    shapes.emplace_back("...");
  }
  return absl::StrJoin(shapes, ", ");
}

}  // namespace foldc
