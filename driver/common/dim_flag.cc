#include "driver/common/dim_flag.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "driver/common/usage.h"
#include "passes/interface.h"

namespace foldc {
namespace {

absl::Status CheckName(const Graph& graph, std::string_view name) {
  std::vector<std::string> names;
  for (const Port& port : graph.input_ports()) {
    for (int axis = 0; axis < port.declared.rank(); ++axis) {
      const std::string own = AxisName(port, axis);
      if (own.empty() || std::ranges::count(names, Quoted(own)) > 0) continue;
      if (own == name) return absl::OkStatus();
      names.push_back(Quoted(own));
    }
  }
  return WithRemedy(BadUsage("the model's inputs have no free dimension ", Quoted(name)),
                    names.empty() ? "leave --dim out: all their sizes are fixed"
                                  : absl::StrCat("name one of ", absl::StrJoin(names, ", ")));
}

}  // namespace

absl::Status AddDim(const Graph& graph, std::string_view argument, OptimizeOptions& options) {
  const auto malformed = [](std::string_view cause) {
    return WithRemedy(BadUsage(cause), "write NAME=N, or NAME=MIN:TYPICAL:MAX");
  };
  const size_t equals = argument.rfind('=');
  if (equals == std::string_view::npos) return malformed("it gives no size");
  const std::string name(argument.substr(0, equals));
  FOLDC_RETURN_IF_ERROR(CheckName(graph, name));
  if (std::ranges::count(options.dims, name, &DimRange::name) > 0)
    return BadUsage("dimension ", Quoted(name), " is given twice");
  Ints sizes;
  for (const std::string_view word : absl::StrSplit(argument.substr(equals + 1), ':')) {
    int32_t size = 0;
    if (!absl::SimpleAtoi(word, &size) || size < 0)
      return malformed(absl::StrCat(Quoted(word), " is not a size from 0 to ", INT32_MAX));
    sizes.push_back(size);
  }
  if (sizes.size() != 1 && sizes.size() != 3) return malformed("it takes one size or three");
  if (!std::ranges::is_sorted(sizes)) return malformed("its sizes are not in ascending order");
  options.dims.push_back({name, sizes.front(), sizes[sizes.size() / 2], sizes.back()});
  return absl::OkStatus();
}

}  // namespace foldc
