#include "compiler/ops/quantization.h"

#include "compiler/base/status.h"

namespace foldc {
namespace {

absl::StatusOr<DType> ReadOutputType(const Operands& operands) {
  DType fallback = operands.dtype(1);
  if (operands.node().op().type == "QuantizeLinear")
    fallback = operands.has(2) ? operands.dtype(2) : DType::kUint8;
  FOLDC_ASSIGN_OR_RETURN(const DType type, ReadTypeAttribute(operands, "output_dtype", fallback));
  if (!IsNumeric(type)) return Invalid("its output would be ", type);
  return type;
}

}  // namespace

absl::StatusOr<DType> ReadTypeAttribute(const Operands& operands, std::string_view name,
                                        DType fallback) {
  const int64_t stated = operands.attributes().Int(name, 0);
  const std::optional<DType> type =
      DTypeFromOnnx(stated == 0 ? static_cast<int64_t>(fallback) : stated);
  if (!type) return Invalid("its attribute \"", name, "\" names no element type");
  return *type;
}

CastOptions ReadCastOptions(const Operands& operands) {
  CastOptions options{.saturate = operands.attributes().Int("saturate", 1) != 0};
  const std::string_view rounding = operands.attributes().String("round_mode", "up");
  if (rounding == "down") options.e8m0_rounding = CastOptions::Rounding::kDown;
  if (rounding == "nearest") options.e8m0_rounding = CastOptions::Rounding::kNearest;
  return options;
}

absl::StatusOr<QuantizationView> ReadQuantization(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Dims input, operands.KnownDims(0));
  FOLDC_ASSIGN_OR_RETURN(const Dims scale, operands.KnownDims(1));
  FOLDC_ASSIGN_OR_RETURN(const Dims zero_point, operands.KnownDims(operands.has(2) ? 2 : 1));
  if (!MayEqual(Count(zero_point), Count(scale))) {
    return Invalid("scale ", ShapeText(scale), " and zero point ", ShapeText(zero_point),
                   " differ");
  }
  QuantizationView view{.parameter_shape = Dims(input.size(), 1)};
  FOLDC_ASSIGN_OR_RETURN(view.output, ReadOutputType(operands));
  if (Count(scale).Is(1)) return view;
  FOLDC_ASSIGN_OR_RETURN(view.axis, operands.Axis(1));
  const Dim& size = input[view.axis];
  const int64_t block_size = operands.attributes().Int("block_size", 0);
  if (block_size > 0) {
    view.granularity = QuantizationView::Granularity::kBlock;
    view.block_size =
        size.is_number() ? std::clamp<int64_t>(size.number(), 1, block_size) : block_size;
    view.parameter_shape = input;
  } else {
    view.granularity = QuantizationView::Granularity::kAxis;
  }
  view.parameter_shape[view.axis] = CeilDiv(size, view.block_size);
  if (!MayEqual(scale, block_size > 0 ? view.parameter_shape : Dims{size})) {
    return Invalid("scale ", ShapeText(scale), " does not fit axis ", view.axis, " of ",
                   ShapeText(input));
  }
  return view;
}

}  // namespace foldc
