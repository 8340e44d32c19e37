#include "driver/cli/optimize_flags.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "compiler/onnx/schemas.h"
#include "driver/cli/half_flags.h"
#include "driver/cli/model_flags.h"
#include "driver/common/compare.h"
#include "driver/common/usage.h"
#include "driver/optimize/pass_names.h"
#include "passes/opset/opset.h"

namespace foldc::cli {
namespace {

// "4096", "1.5GB", "64k", in powers of 1024 as onnxsim has them; "none" for no limit.
absl::StatusOr<int64_t> ParseByteSize(std::string_view flag, std::string_view given) {
  const std::string lower = absl::AsciiStrToLower(given);
  if (lower == "none" || lower == "unlimited") return INT64_MAX;
  std::string_view text = lower;
  if (!absl::ConsumeSuffix(&text, "ib")) absl::ConsumeSuffix(&text, "b");
  const size_t unit =
      text.empty() ? std::string_view::npos : std::string_view("kmgt").find(text.back());
  if (unit != std::string_view::npos) text.remove_suffix(1);
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || !(number >= 0)) {
    return WithRemedy(BadUsage(flag, " ", Quoted(given), " is not a size"),
                      "give bytes, or a number with KB, MB or GB");
  }
  if (unit != std::string_view::npos) number = std::ldexp(number, 10 * static_cast<int>(unit + 1));
  return number >= 0x1p62 ? INT64_MAX : static_cast<int64_t>(number);
}

// onnxslim's NAME:DTYPE states a type that inference finds anyway.
std::vector<std::string> WithoutTypes(std::vector<std::string> names, Observer& observer) {
  for (std::string& name : names) {
    const size_t colon = name.rfind(':');
    const std::string_view type =
        colon == std::string::npos ? "" : std::string_view(name).substr(colon + 1);
    constexpr auto kTypes = std::to_array<std::string_view>(
        {"fp16", "fp32", "float16", "float32", "int32", "int64", "bool"});
    if (std::ranges::count(kTypes, type) == 0) continue;
    observer.Note(
        absl::StrCat("the type in ", Quoted(name), " has no effect: a value keeps its own"));
    name.resize(colon);
  }
  return names;
}

}  // namespace

void OptimizeFlags::Declare(Flags& flags) {
  DeclareModelFlags(flags, model_path_, request_, /*is_required=*/false);
  flags.Add({"out", "FILE", "The same as -o"}, positional_output_);
  flags.Add(
      {"-o,--output", "FILE", "Where to write the result; without it, only the table is printed"},
      output_);
  flags.Add({"--inputs", "NAME", "Cut the graph: these values become its inputs"}, inputs_);
  flags.Add({"--unused-output", "NAME", "Drop an output"}, unused_outputs_);
  flags.Add(
      {"--size-threshold", "BYTES",
       "The most that one fold may add to the file, or none (default: about 1% for all together)"},
      size_threshold_);
  DeclareOpsetAndWeights(flags);
  DeclareSaving(flags);
  DeclareSkips(flags);
  DeclareTypes(flags);
  DeclareCheck(flags);
  flags.IdleIf([this] { return is_quiet_; }, "--quiet is given",
               [&] { flags.Add({"--verbose", "", "Also print what each pass did"}, is_verbose_); });
  flags.Add({"-q,--quiet", "", "Print no table"}, is_quiet_);
  DeclarePeersOthers(flags);
}

void OptimizeFlags::DeclareOpsetAndWeights(Flags& flags) {
  flags.Add({"--target-opset", "N|latest", "Convert the model to this opset"}, target_opset_);
  flags.Add({.names = "--quantize-weights",
             .help = "Store the weights as integers, in the oldest opset that allows it",
             .choices = {"int8", "int4"}},
            weight_type_);
  flags.IdleIf(
      [this] { return weight_type_.empty(); }, "there is no --quantize-weights",
      [&] {
        flags.Add(
            {"--block-size", "N",
             "Weights that share a scale, or 0 for a channel (default: 64 for int8, 32 for int4)"},
            weight_block_);
      });
}

absl::Status OptimizeFlags::ResolveOpsetAndWeights(OptimizeOptions& options) const {
  if (!weight_type_.empty())
    options.weight_type = weight_type_ == "int4" ? DType::kInt4 : DType::kInt8;
  if (weight_block_ >= 0) options.weight_block = weight_block_;
  if (!target_opset_) return absl::OkStatus();
  options.target_opset = kLatestOpset;
  if (*target_opset_ == "latest" ||
      (absl::SimpleAtoi(*target_opset_, &options.target_opset) &&
       options.target_opset >= kOldestOpset && options.target_opset <= NewestOpset())) {
    return absl::OkStatus();
  }
  return WithRemedy(
      BadUsage("--target-opset ", Quoted(*target_opset_), " is not one that foldc writes"),
      absl::StrCat("give ", kOldestOpset, " to ", NewestOpset(), ", or latest"));
}

void OptimizeFlags::DeclareSaving(Flags& flags) {
  const auto is_text = [this] { return OutputPath().value_or("").ends_with(".onnxtxt"); };
  flags.IdleIf(is_text, "text holds its weights itself", [&] {
    flags.Add({"--external-data,--save-as-external-data", "",
               "Write the weights to OUT.data, as happens anyway past 2 GB"},
              external_data_);
    flags.IdleIf([this] { return external_data_; }, "--external-data holds for any size",
                 [&] {
                   flags.Add({"--external-data-threshold", "BYTES",
                              "Do so if the model is larger than this"},
                             external_threshold_);
                 });
  });
}

void OptimizeFlags::DeclareSkips(Flags& flags) {
  flags.Add({"--list-passes,--list-default-optimizers", "", "List the passes and exit"},
            lists_passes_);
  flags.Add({"--skip-pass", "NAME", "Leave out a pass, or the group folding, shapes or simplify"},
            skipped_passes_);
  flags.Add({"--skip-op", "TYPE", "Leave the nodes of this operator alone"}, skipped_ops_);
  flags.Add({"--skip-node", "NAME", "Leave this node alone"}, skipped_nodes_);
  flags.Add(
      {.names = "--skip-optimization,--skip-optimizer,--skip-optimizations,--skip-fusion-patterns",
       .value_is_optional = true},
      skipped_peer_passes_);
  flags.Add({"--skip-fuse-bn"}, skips_batch_norm_);
  flags.Add({"--skip-constant-folding,--no-constant-folding"}, skips_folding_);
  flags.Add({"--skip-shape-inference,--no-shape-infer"}, skips_shapes_);
}

void OptimizeFlags::DeclareTypes(Flags& flags) {
  flags.Add({.names = "--dtype",
             .help = "Convert the floats; with fp16, those that halves would spoil stay fp32",
             .choices = {"fp16", "fp32"}},
            types_.dtype);
  flags.IdleIf([this] { return types_.dtype.empty(); }, "there is no --dtype",
               [&] {
                 flags.Add({"--convert-io", "", "Also convert the model's inputs and outputs"},
                           types_.converts_ports);
               });
  DeclareHalfFlags(flags, types_.half, types_.dtype, "--dtype");
  DeclareSampleTolerance(flags, types_.half);
}

ConversionRequest OptimizeFlags::Conversion() const {
  ConversionRequest request = types_;
  request.check = Check();
  return request;
}

void OptimizeFlags::DeclareCheck(Flags& flags) {
  flags.Add({"--check,--model-check", "",
             "Compare both models on the CPU, and write nothing if they differ"},
            checks_);
  flags.Add({"check_n", "N", "Check, on this many sets of inputs"}, check_rounds_);
  flags.IdleIf(
      [this] { return !Check(); }, "there is no --check",
      [&] {
        flags.Add({"--check-input,--test-input-shape,--input-data-path,--model-check-inputs",
                   "NAME:SHAPE|FILE", "An input's shape or content for the check"},
                  check_.inputs);
        flags.Add(
            {"--check-rtol", "X",
             "The largest relative error (default: 1e-4; more for 16-bit and quantised models)"},
            check_.tolerance);
        flags.Add({"--check-atol", "X", "An output also passes if no element is off by more"},
                  check_.absolute_tolerance);
        flags.Add({.names = "--input-fill", .choices = {"random", "ones", "zeros", "arange"}},
                  check_.fill);
      });
}

void OptimizeFlags::DeclarePeersOthers(Flags& flags) {
  flags.IdleIf(
      [this] { return size_threshold_.has_value(); }, "--size-threshold is given",
      [&] { flags.Add({.names = "--no-large-tensor", .value_is_optional = true}, large_tensor_); });
  flags.Add({"--inspect"}, only_inspects_);
  const auto always = [] { return true; };
  flags.IdleIf(always, "foldc does that anyway", [&] {
    flags.Add({"--inline-functions,--include-subgraph,--enable-fuse-bn,--dynamic-input-shape,"
               "--no-certify,--skip-schema-import"},
              ignored_switch_);
  });
  flags.IdleIf(always, "foldc does that unless --freeze-initializers is given",
               [&] { flags.Add({"--mutable-initializer"}, ignored_switch_); });
  flags.Refuse("--certify", "foldc proves nothing; --check compares results");
  flags.Refuse("--enable-optimization,--enable-onnxruntime-optimization,--list-other-optimizers",
               "foldc applies all of its passes, and writes only standard operators");
  flags.Refuse("--profile,--ort-profile,--merge-ort-profile", "--verbose gives each pass's time");
  flags.Refuse("--graph-diff,--dump-to-disk,--node-reduction-plot",
               "--report FILE tells what became of each node");
  flags.Refuse("--initializers-as-non-constants", "--skip-constant-folding leaves weights alone");
  flags.Refuse("--*-quantize,--*-quantize-*,--calibration-*,--fp8-format",
               "foldc converts with --dtype, and quantises weights alone with --quantize-weights");
  flags.Refuse("--emit-*,--mlir-*,--onnx-mlir,--coreml-*,--tflite-*",
               "foldc writes ONNX, and with foldc compile C++ for OpenCL");
  flags.IdleIf(always, "foldc does not use ONNX Runtime", [&] {
    flags.Add({"--cuda"}, ignored_switch_);
    flags.Add({"--custom-lib,--providers"}, ignored_values_);
  });
}

std::vector<std::string> OptimizeFlags::InputFiles(const Graph& graph) const {
  std::vector<std::string> files = FilesNamedIn(request_.input_values, graph);
  std::ranges::move(FilesNamedIn(check_.inputs, graph), std::back_inserter(files));
  std::ranges::move(FilesNamedIn(types_.half.samples, graph), std::back_inserter(files));
  return files;
}

absl::StatusOr<std::string> OptimizeFlags::OutputPath() const {
  if (!output_.empty() && !positional_output_.empty()) {
    return BadUsage("there are two outputs, ", Quoted(positional_output_), " and ",
                    Quoted(output_));
  }
  if (only_inspects_) return "";
  return output_.empty() ? positional_output_ : output_;
}

absl::Status OptimizeFlags::ResolveSkips(const Model& model, OptimizeOptions& options,
                                         Observer& observer) const {
  const auto skip = [&](std::string_view name) {
    const std::vector<std::string> passes = PassesNamed(name);
    options.skipped_passes.insert(options.skipped_passes.end(), passes.begin(), passes.end());
    return !passes.empty();
  };
  for (const std::string& name : skipped_passes_) {
    if (!skip(name))
      return WithRemedy(BadUsage("there is no pass ", Quoted(name)), "see --list-passes");
  }
  for (const std::string& name : skipped_peer_passes_) {
    if (!skip(name.empty() ? "simplify" : name))
      observer.Note(absl::StrCat("foldc has no pass like ", Quoted(name), " to skip"));
  }
  if (skips_batch_norm_) skip("fuse_batch_norm");
  if (skips_folding_) skip("constant_folding");
  if (skips_shapes_) skip("shapes");
  for (const std::string& name : skipped_nodes_) {
    if (std::ranges::count(model.origins, name, &Origin::name) == 0) {
      return WithRemedy(BadUsage("the model has no node ", Quoted(name)),
                        "give a node's name, or its first output's if it has none");
    }
  }
  for (const std::string& op : skipped_ops_) {
    const auto is_of_type = [&](const Origin& node) {
      return node.op == op || node.op.ends_with("." + op);
    };
    if (std::ranges::none_of(model.origins, is_of_type)) {
      observer.Note(absl::StrCat("--skip-op: the model's graph has no operator ", Quoted(op)));
    }
  }
  options.skipped_ops = skipped_ops_;
  options.skipped_nodes = skipped_nodes_;
  return absl::OkStatus();
}

absl::StatusOr<OptimizeOptions> OptimizeFlags::Options(const Model& model,
                                                       Observer& observer) const {
  FOLDC_ASSIGN_OR_RETURN(OptimizeOptions options, ResolveRequest(request_, *model.graph));
  for (const DimRange& dim : options.dims) {
    if (dim.min == dim.max) continue;
    observer.Note(absl::StrCat("the range of --dim ", Quoted(dim.name),
                               " has no effect: an ONNX file cannot hold one"));
  }
  options.inputs = WithoutTypes(inputs_, observer);
  options.outputs = WithoutTypes(options.outputs, observer);
  options.unused_outputs = unused_outputs_;
  options.time_passes = is_verbose_;
  if (large_tensor_) {
    FOLDC_ASSIGN_OR_RETURN(
        options.size_threshold,
        ParseByteSize("--no-large-tensor", large_tensor_->empty() ? "1KB" : *large_tensor_));
  }
  if (size_threshold_) {
    FOLDC_ASSIGN_OR_RETURN(options.size_threshold,
                           ParseByteSize("--size-threshold", *size_threshold_));
  }
  FOLDC_RETURN_IF_ERROR(ResolveOpsetAndWeights(options));
  FOLDC_RETURN_IF_ERROR(ResolveSkips(model, options, observer));
  return options;
}

absl::StatusOr<SaveOptions> OptimizeFlags::Saving() const {
  SaveOptions options;
  if (external_threshold_) {
    FOLDC_ASSIGN_OR_RETURN(options.external_data_above,
                           ParseByteSize("--external-data-threshold", *external_threshold_));
  }
  if (external_data_) options.external_data_above = 0;
  return options;
}

std::optional<CheckRequest> OptimizeFlags::Check() const {
  if (!checks_ && check_rounds_ == 0) return std::nullopt;
  CheckRequest request = check_;
  if (!weight_type_.empty() && request.tolerance == 0) request.tolerance = kQuantisedTolerance;
  if (check_rounds_ > 0) request.rounds = check_rounds_;
  return request;
}

}  // namespace foldc::cli
