#include "driver/optimize/conversion.h"

#include "absl/strings/str_format.h"
#include "compiler/ir/clone.h"
#include "driver/common/compare.h"
#include "passes/precision/convert.h"

namespace foldc {
namespace {

absl::StatusOr<Model> ReadyToEvaluate(const Model& model, std::vector<InputShape> shapes = {}) {
  Model copy = CloneModel(model);
  FOLDC_RETURN_IF_ERROR(ApplyInterface(copy, {.input_shapes = std::move(shapes)}).status());
  return copy;
}

absl::StatusOr<PrecisionAccount> Convert(Model& model, bool to_halves, const Fp32Nodes& nodes,
                                         const ConvertOptions& options) {
  if (!to_halves) {
    FOLDC_RETURN_IF_ERROR(ConvertToFloats(model, options));
    return PrecisionAccount();
  }
  const PrecisionPlan plan = PlanPrecision(*model.graph, nodes);
  PrecisionAccount account = AccountOf(*model.graph, plan);
  FOLDC_RETURN_IF_ERROR(ConvertToHalves(model, plan, options));
  return account;
}

absl::Status Check(const Model& model, bool to_halves, const Fp32Nodes& nodes, CheckRequest check,
                   Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(const Model before, ReadyToEvaluate(model));
  Model after = CloneModel(before);
  FOLDC_RETURN_IF_ERROR(Convert(after, to_halves, nodes, {}).status());
  if (check.tolerance <= 0) {
    check.tolerance = std::max(ToleranceOf(*before.graph), kReducedPrecisionTolerance);
  }
  const absl::StatusOr<double> error = CheckSameResults(before, after, check, observer);
  if (absl::IsInvalidArgument(error.status()) && to_halves) {
    return WithRemedy(Invalid("in fp16, ", error.status().message()),
                      "give typical inputs with --sample, or name nodes with --keep-fp32");
  }
  FOLDC_RETURN_IF_ERROR(error.status());
  observer.Note(absl::StrFormat("the conversion adds a relative error of %.2g", *error));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PrecisionAccount> ConvertModel(Model& model, const Model& loaded,
                                              const OptimizeOptions& options,
                                              const ConversionRequest& request,
                                              Observer& observer) {
  if (request.dtype.empty()) return PrecisionAccount();
  const bool to_halves = request.dtype == "fp16";
  Fp32Nodes nodes;
  if (to_halves) {
    const auto prepare = [&](const OptimizeOptions& sample) {
      return ReadyToEvaluate(model, sample.input_shapes);
    };
    FOLDC_ASSIGN_OR_RETURN(nodes,
                           ChooseFp32Nodes(loaded, options, request.half, prepare, observer));
  }
  if (request.check)
    FOLDC_RETURN_IF_ERROR(Check(model, to_halves, nodes, *request.check, observer));
  observer.Begin("converting");
  FOLDC_ASSIGN_OR_RETURN(
      PrecisionAccount account,
      Convert(model, to_halves, nodes, {.converts_ports = request.converts_ports}));
  if (to_halves) return account;
  // Casts between the two types now change nothing.
  FOLDC_RETURN_IF_ERROR(Optimize(model, {.size_threshold = options.size_threshold,
                                         .skipped_passes = options.skipped_passes,
                                         .skipped_ops = options.skipped_ops,
                                         .skipped_nodes = options.skipped_nodes})
                            .status());
  return account;
}

}  // namespace foldc
