#include "compiler/ops/control_flow.h"

#include <string_view>

#include "compiler/base/status.h"

namespace foldc {
namespace {

absl::StatusOr<std::vector<ScanAxis>> ReadScanAxes(const Attributes& attributes,
                                                   std::string_view side, size_t count) {
  const Ints axes = attributes.IntList(absl::StrCat("scan_", side, "_axes"), Ints(count, 0));
  const Ints directions =
      attributes.IntList(absl::StrCat("scan_", side, "_directions"), Ints(count, 0));
  if (axes.size() != count || directions.size() != count) {
    return Invalid("it needs an axis and a direction for each of ", count, " scan ", side, "s");
  }
  std::vector<ScanAxis> result(count);
  for (size_t i = 0; i < count; ++i) result[i] = {.axis = axes[i], .reversed = directions[i] != 0};
  return result;
}

}  // namespace

absl::StatusOr<LoopView> ReadLoop(const Node& node) {
  LoopView view{.body = node.subgraph("body"), .num_carried = std::max(node.num_inputs() - 2, 0)};
  if (view.body == nullptr) return Invalid("it has no body");
  view.num_stacked = static_cast<int>(view.body->outputs().size()) - 1 - view.num_carried;
  if (std::ssize(view.body->inputs()) != view.num_carried + 2 || view.num_stacked < 0 ||
      node.num_outputs() > view.num_carried + view.num_stacked) {
    return Invalid("its body does not fit its ", view.num_carried, " carried values");
  }
  return view;
}

absl::StatusOr<ScanView> ReadScan(const Operands& operands) {
  const Node& node = operands.node();
  if (node.opset() < 9) return Declined("foldc knows Scan from opset 9 on");
  const Graph* body = node.subgraph("body");
  const int64_t scanned = node.attributes().Int("num_scan_inputs", 0);
  if (body == nullptr || scanned < 1 || scanned > node.num_inputs() ||
      std::ssize(body->inputs()) != node.num_inputs() ||
      std::ssize(body->outputs()) <
          std::max<int64_t>(node.num_outputs(), node.num_inputs() - scanned)) {
    return Invalid("its body does not fit its inputs and outputs");
  }
  ScanView view{.body = body, .num_carried = node.num_inputs() - static_cast<int>(scanned)};
  FOLDC_ASSIGN_OR_RETURN(view.inputs, ReadScanAxes(node.attributes(), "input", scanned));
  FOLDC_ASSIGN_OR_RETURN(view.outputs, ReadScanAxes(node.attributes(), "output",
                                                    body->outputs().size() - view.num_carried));
  for (int i = 0; i < scanned; ++i) {
    FOLDC_ASSIGN_OR_RETURN(const Dims shape, operands.KnownDims(view.num_carried + i));
    FOLDC_ASSIGN_OR_RETURN(view.inputs[i].axis,
                           NormalizeAxis(view.inputs[i].axis, std::ssize(shape)));
    const Dim& length = shape[view.inputs[i].axis];
    if (!MayEqual(length, view.length))
      return Invalid("it scans lengths ", view.length.ToString(), " and ", length.ToString());
    view.length = BetterKnown(view.length, length);
  }
  return view;
}

}  // namespace foldc
