#include "driver/compile/compile.h"

#include <numeric>

#include "absl/strings/str_replace.h"
#include "codegen/emit/emit.h"
#include "compiler/base/mapped_file.h"
#include "compiler/io/atomic_file.h"
#include "compiler/io/load.h"
#include "compiler/io/scratch.h"
#include "driver/common/overwrites.h"
#include "driver/common/tensor_file.h"
#include "driver/common/usage.h"
#include "driver/compile/kernel_files.h"
#include "driver/compile/last_position.h"
#include "driver/compile/model_description.h"
#include "driver/compile/runner_build.h"
#include "driver/compile/state.h"
#include "driver/compile/tuning_kit.h"
#include "driver/device/device_model.h"
#include "driver/device/job.h"
#include "driver/device/remedies.h"
#include "driver/precision/account.h"
#include "driver/report/report_file.h"
#include "runtime/plan/model_file.h"
#include "runtime/plan/weights_file.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;

// More would take a C++ compiler much time and memory.
constexpr uint64_t kMostBytesInLiterals = 8 << 20;

absl::StatusOr<WeightsPlace> PlaceOfWeights(std::string_view choice, const runtime::Plan& plan) {
  if (choice == "file") return WeightsPlace::kFile;
  if (choice != "auto" && choice != "embed" && choice != "source") {
    return BadUsage("the weights go to auto, embed, source or file, not ", Quoted(choice));
  }
  const uint64_t bytes = std::reduce(plan.weight_bytes.begin(), plan.weight_bytes.end());
  if (choice == "source" || bytes <= kMostBytesInLiterals) return WeightsPlace::kLiterals;
  return choice == "embed" ? WeightsPlace::kIncluded : WeightsPlace::kFile;
}

// Every runner's program holds the name of this variable.
bool IsRunnerProgram(std::string_view content) {
  return content.starts_with("\177ELF") &&
         content.find("FOLDC_CACHE_DIR") != std::string_view::npos;
}

// A file that foldc did not write is the user's.
bool MayReplace(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return true;
  const absl::StatusOr<Bytes> existing = MapFile(path);
  if (!existing.ok()) return false;
  const std::string_view content = existing->view();
  return content.empty() || IsEmittedText(content) || content.starts_with(runtime::kWeightsMagic) ||
         runtime::IsModelFile(content) || IsRunnerProgram(content);
}

absl::Status CheckMayReplace(const fs::path& path, std::string_view remedy) {
  if (MayReplace(path)) return absl::OkStatus();
  return WithSubject(
      WithRemedy(Invalid("foldc did not write this file, so it does not replace it"), remedy),
      path.string());
}

std::vector<std::string> SourcesOf(const Model& model, const CompileRequest& request) {
  std::vector<std::string> sources = model.files;
  if (!request.kernels.tuning_path.empty()) sources.push_back(request.kernels.tuning_path);
  std::ranges::move(FilesNamedIn(request.model.input_values, *model.graph),
                    std::back_inserter(sources));
  std::ranges::move(FilesNamedIn(request.kernels.half.samples, *model.graph),
                    std::back_inserter(sources));
  std::ranges::move(FilesNamedIn(request.tuner_inputs, *model.graph), std::back_inserter(sources));
  return sources;
}

absl::Status CheckNothingIsLost(const EmittedRunner& runner, const Model& model,
                                const CompileRequest& request) {
  const fs::path folder = request.folder;
  std::vector<fs::path> outputs;
  outputs.reserve(runner.library.size() + 1);
  for (const EmittedFile& file : runner.library) outputs.push_back(folder / file.name);
  if (request.build) outputs.push_back(folder / (runner.stem + "_runner"));
  for (const fs::path& path : outputs) {
    FOLDC_RETURN_IF_ERROR(
        CheckMayReplace(path, "give another folder with -o or another --name, or move the file"));
  }
  outputs.insert(outputs.end(), {folder / runner.main.name, folder / runner.cmake.name,
                                 request.report_path, request.depfile});
  return CheckOverwrites(outputs, SourcesOf(model, request));
}

std::string MakeWord(const fs::path& path) {
  return absl::StrReplaceAll(fs::absolute(path).lexically_normal().string(),
                             {{" ", "\\ "}, {"#", "\\#"}, {"$", "$$"}});
}

std::string DepfileText(const fs::path& target, absl::Span<const std::string> sources) {
  std::string text = MakeWord(target) + ":";
  for (const std::string& source : sources) absl::StrAppend(&text, " ", MakeWord(source));
  return text + "\n";
}

// Nothing replaces an earlier file until all are on the disk.
absl::StatusOr<std::vector<fs::path>> WriteTogether(const fs::path& folder,
                                                    absl::Span<const EmittedFile> files) {
  FOLDC_RETURN_IF_ERROR(MakeFolder(folder));
  std::vector<fs::path> paths;
  std::vector<AtomicFile> staged;
  for (const EmittedFile& file : files) {
    FOLDC_ASSIGN_OR_RETURN(AtomicFile output,
                           AtomicFile::Create(paths.emplace_back(folder / file.name)));
    FOLDC_RETURN_IF_ERROR(output.Write(file.text));
    for (const Bytes& bytes : file.tail) FOLDC_RETURN_IF_ERROR(output.Write(bytes));
    FOLDC_RETURN_IF_ERROR(output.Flush());
    staged.push_back(std::move(output));
  }
  const FolderLock lock(folder);
  for (AtomicFile& output : staged) FOLDC_RETURN_IF_ERROR(output.Commit());
  return paths;
}

absl::StatusOr<std::vector<fs::path>> WriteRunner(const EmittedRunner& runner,
                                                  const fs::path& folder, Observer& observer) {
  std::vector<EmittedFile> files = runner.library;
  for (const EmittedFile* extra : {&runner.main, &runner.cmake}) {
    if (MayReplace(folder / extra->name)) {
      files.push_back(*extra);
    } else {
      observer.Note(
          absl::StrCat((folder / extra->name).string(), " stays, since foldc did not write it"));
    }
  }
  return WriteTogether(folder, files);
}

absl::StatusOr<std::optional<AtomicFile>> StageRequestedReport(const CompileRequest& request,
                                                               const Model& model,
                                                               OptimizeOptions options,
                                                               const CompiledModel& compiled) {
  if (request.report_path.empty()) return std::nullopt;
  if (!HasCompiledExtension(request.folder)) {
    FOLDC_RETURN_IF_ERROR(MakeFolder(request.folder));  // The report may be meant to lie there.
  }
  options.for_device = true;
  return StageReport(request.report_path, model, options, &compiled);
}

// What follows the main output, whichever form that takes.
absl::Status WriteReportAndDepfile(std::optional<AtomicFile>& report, const fs::path& target,
                                   const Model& model, const CompileRequest& request,
                                   CompileResult& result) {
  if (report) {
    FOLDC_RETURN_IF_ERROR(report->Commit());
    result.files.emplace_back(request.report_path);
  }
  if (request.depfile.empty()) return absl::OkStatus();
  return WriteFileAtomically(request.depfile, DepfileText(target, SourcesOf(model, request)));
}

absl::StatusOr<CodegenOptions> CodegenFor(const CompileRequest& request) {
  if (request.device.empty()) return ResolveKernelRequest(request.kernels, nullptr);
  FOLDC_ASSIGN_OR_RETURN(DeviceSetup setup, SetUpDevice({request.device, request.kernels}));
  return std::move(setup.codegen);
}

absl::StatusOr<CompileResult> WriteOneFile(const Model& model, const CompileRequest& request,
                                           const OptimizeOptions& first_set,
                                           CompiledModel compiled) {
  const fs::path path = request.folder;
  const std::vector<std::string> sources = SourcesOf(model, request);
  FOLDC_RETURN_IF_ERROR(CheckMayReplace(path, "give another name with -o, or move the file"));
  FOLDC_RETURN_IF_ERROR(CheckOverwrites({path, request.report_path, request.depfile}, sources));
  if (path.has_parent_path()) FOLDC_RETURN_IF_ERROR(MakeFolder(path.parent_path()));
  CompiledFile file{DescribeCompiled(model, compiled.plan, request.kernels), std::move(compiled)};
  FOLDC_ASSIGN_OR_RETURN(std::optional<AtomicFile> report,
                         StageRequestedReport(request, model, first_set, file.model));
  FOLDC_ASSIGN_OR_RETURN(AtomicFile output, StageCompiledFile(file, request.folder));
  FOLDC_RETURN_IF_ERROR(output.Commit());
  CompileResult result{.files = {path},
                       .plan = std::move(file.model.plan),
                       .precision_text = AccountText(file.model.precision, model)};
  FOLDC_RETURN_IF_ERROR(WriteReportAndDepfile(report, path, model, request, result));
  return result;
}

}  // namespace

absl::StatusOr<CompiledModel> CompileShapeSets(const Model& model,
                                               absl::Span<const OptimizeOptions> sets,
                                               const CodegenOptions& codegen, Observer& observer,
                                               absl::Span<const std::string> state) {
  std::vector<Model> lowered;
  std::vector<const Graph*> graphs;
  Observer silent;  // The notes are the same for every set.
  for (const OptimizeOptions& pinned : sets) {
    FOLDC_ASSIGN_OR_RETURN(Model one,
                           LowerForDevice(model, pinned, lowered.empty() ? observer : silent));
    graphs.push_back(lowered.emplace_back(std::move(one)).graph.get());
  }
  observer.Begin("generating kernels");
  CodegenOptions options = WithSizeRanges(codegen, sets[0].dims);
  FOLDC_ASSIGN_OR_RETURN(options.state, ResolveState(state, *model.graph, *graphs[0]));
  return WithRemedies(BuildPlan(graphs, options), model, sets[0]);
}

absl::StatusOr<CompileResult> Compile(const CompileRequest& request, Observer& observer) {
  observer.Begin("loading the model");
  FOLDC_ASSIGN_OR_RETURN(const Model model, LoadModel(request.model_path));
  if (request.last_position.empty()) return Compile(model, request, observer);
  FOLDC_ASSIGN_OR_RETURN(const Model shortened,
                         About(request.model_path, WithLastPosition(model, request.last_position)));
  return Compile(shortened, request, observer);
}

absl::StatusOr<CompileResult> Compile(const Model& model, const CompileRequest& request,
                                      Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(CodegenOptions codegen, CodegenFor(request));
  const fs::path model_path = request.model_path;
  FOLDC_ASSIGN_OR_RETURN(const auto sets, ResolveShapeSets(request.model, *model.graph));
  if (request.tuner && (sets.size() > 1 || !request.state.empty())) {
    return WithRemedy(BadUsage("--tuner takes one shape set, and no --state"),
                      "tune without them; the tuning file then applies with them too");
  }
  if (request.tuner)
    codegen.trial_rounds = static_cast<int>(std::clamp<int64_t>(request.tuner_rounds, 0, 100)) + 1;
  FOLDC_RETURN_IF_ERROR(WithSubject(
      AddFp32Nodes(model, sets[0], request.kernels.half, codegen, observer), request.model_path));
  FOLDC_ASSIGN_OR_RETURN(
      CompiledModel compiled,
      About(request.model_path, CompileShapeSets(model, sets, codegen, observer, request.state)));
  FOLDC_RETURN_IF_ERROR(CheckState(compiled.plan));
  NoteUnusedTuning(codegen, compiled, observer);
  if (!request.kernel_folder.empty()) {
    FOLDC_RETURN_IF_ERROR(WriteKernelFiles(compiled.plan, request.kernel_folder));
  }
  if (HasCompiledExtension(request.folder)) {
    observer.Begin("writing the file");
    return WriteOneFile(model, request, sets[0], std::move(compiled));
  }

  observer.Begin("writing the runner");
  EmitOptions emit{.name = request.name.empty() ? model_path.stem().string() : request.name,
                   .model_file = model_path.filename().string()};
  if (request.tuner) {
    FOLDC_ASSIGN_OR_RETURN(emit.kit, MakeTuningKit(request, compiled, observer));
  }
  FOLDC_ASSIGN_OR_RETURN(emit.weights, PlaceOfWeights(request.weights, compiled.plan));
  const EmittedRunner runner = EmitRunner(compiled, emit);
  if (runner.stem != emit.name) {
    observer.Note(absl::StrCat(Quoted(emit.name), " does not suit a source file, so the name is ",
                               runner.stem));
  }
  FOLDC_RETURN_IF_ERROR(CheckNothingIsLost(runner, model, request));
  FOLDC_ASSIGN_OR_RETURN(std::optional<AtomicFile> report,
                         StageRequestedReport(request, model, sets[0], compiled));
  const fs::path folder = request.folder;
  CompileResult result{.identifier = runner.identifier,
                       .plan = std::move(compiled.plan),
                       .precision_text = AccountText(compiled.precision, model)};
  FOLDC_ASSIGN_OR_RETURN(result.files, WriteRunner(runner, folder, observer));
  FOLDC_RETURN_IF_ERROR(
      WriteReportAndDepfile(report, folder / (runner.stem + ".cc"), model, request, result));
  if (request.build) {
    observer.Begin("building the runner");
    FOLDC_ASSIGN_OR_RETURN(result.files.emplace_back(), BuildRunner(runner, folder, observer));
  }
  return result;
}

}  // namespace foldc
