#include "driver/compile/compile.h"

#include <numeric>

#include "absl/strings/str_replace.h"
#include "codegen/emit/emit.h"
#include "compiler/base/mapped_file.h"
#include "compiler/io/atomic_file.h"
#include "compiler/io/load.h"
#include "driver/common/tensor_file.h"
#include "driver/common/usage.h"
#include "driver/compile/runner_build.h"
#include "driver/device/job.h"
#include "driver/report/report_file.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;

// More would take a C++ compiler much time and memory.
constexpr uint64_t kMostBytesEmbeddedByDefault = 8 << 20;

absl::StatusOr<std::vector<std::vector<InputShape>>> ShapeSets(
    absl::Span<const InputShape> shapes) {
  std::map<std::string, std::vector<InputShape>> by_input;
  size_t count = 1;
  for (const InputShape& shape : shapes) {
    by_input[shape.name].push_back(shape);
    count = std::max(count, by_input[shape.name].size());
  }
  std::vector<std::vector<InputShape>> sets(count);
  for (const auto& [name, given] : by_input) {
    if (given.size() != 1 && given.size() != count) {
      return WithRemedy(BadUsage("input ", Quoted(name), " has ", given.size(),
                                 " shapes, but another has ", count),
                        "give each input one shape, or one for every shape set");
    }
    for (size_t set = 0; set < count; ++set) sets[set].push_back(given[set % given.size()]);
  }
  return sets;
}

absl::StatusOr<bool> ShouldEmbed(std::string_view choice, const runtime::Plan& plan) {
  if (choice == "embed" || choice == "file") return choice == "embed";
  if (choice != "auto")
    return BadUsage("the weights go to auto, embed or file, not ", Quoted(choice));
  return std::reduce(plan.weight_bytes.begin(), plan.weight_bytes.end()) <=
         kMostBytesEmbeddedByDefault;
}

// A main.cc or CMakeLists.txt that foldc did not write is the user's.
bool MayReplace(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return true;
  const absl::StatusOr<Bytes> existing = MapFile(path);
  return existing.ok() && IsEmittedText(existing->view());
}

std::string MakeWord(const fs::path& path) {
  return absl::StrReplaceAll(fs::absolute(path).lexically_normal().string(),
                             {{" ", "\\ "}, {"#", "\\#"}, {"$", "$$"}});
}

std::string DepfileText(const fs::path& target, const Model& model, const CompileRequest& request) {
  std::vector<std::string> sources = model.files;
  if (!request.kernels.tuning_path.empty()) sources.push_back(request.kernels.tuning_path);
  for (const std::string& value : request.model.input_values) {
    const absl::StatusOr<InputArgument> split = SplitInputArgument(*model.graph, value);
    std::error_code ignored;
    if (split.ok() && fs::is_regular_file(split->text, ignored)) sources.emplace_back(split->text);
  }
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
                                                               const runtime::Plan& plan) {
  if (request.report_path.empty()) return std::nullopt;
  FOLDC_RETURN_IF_ERROR(MakeFolder(request.folder));  // The report may be meant to lie there.
  FOLDC_ASSIGN_OR_RETURN(const auto sets, ShapeSets(options.input_shapes));
  options.input_shapes = sets[0];
  options.for_device = true;
  return StageReport(request.report_path, model, options, &plan);
}

}  // namespace

absl::StatusOr<CompiledModel> CompileShapeSets(const Model& model, const OptimizeOptions& options,
                                               const CodegenOptions& codegen, Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(const auto sets, ShapeSets(options.input_shapes));
  std::vector<Model> lowered;
  std::vector<const Graph*> graphs;
  Observer silent;  // The notes are the same for every set.
  for (const std::vector<InputShape>& shapes : sets) {
    OptimizeOptions pinned = options;
    pinned.input_shapes = shapes;
    FOLDC_ASSIGN_OR_RETURN(Model one,
                           LowerForDevice(model, pinned, lowered.empty() ? observer : silent));
    graphs.push_back(lowered.emplace_back(std::move(one)).graph.get());
  }
  observer.Begin("generating kernels");
  return BuildPlan(graphs, codegen);
}

absl::StatusOr<CompileResult> Compile(const CompileRequest& request, Observer& observer) {
  observer.Begin("loading the model");
  FOLDC_ASSIGN_OR_RETURN(const Model model, LoadModel(request.model_path));
  return Compile(model, request, observer);
}

absl::StatusOr<CompileResult> Compile(const Model& model, const CompileRequest& request,
                                      Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(const CodegenOptions codegen,
                         ResolveKernelRequest(request.kernels, nullptr));
  const fs::path model_path = request.model_path;
  FOLDC_ASSIGN_OR_RETURN(const OptimizeOptions options,
                         ResolveRequest(request.model, *model.graph));
  FOLDC_ASSIGN_OR_RETURN(
      CompiledModel compiled,
      About(request.model_path, CompileShapeSets(model, options, codegen, observer)));
  FOLDC_ASSIGN_OR_RETURN(std::optional<AtomicFile> report,
                         StageRequestedReport(request, model, options, compiled.plan));

  observer.Begin("writing the runner");
  EmitOptions emit{.name = request.name.empty() ? model_path.stem().string() : request.name,
                   .model_file = model_path.filename().string()};
  FOLDC_ASSIGN_OR_RETURN(emit.embed_weights, ShouldEmbed(request.weights, compiled.plan));
  const EmittedRunner runner = EmitRunner(compiled, emit);
  if (runner.stem != emit.name) {
    observer.Note(absl::StrCat(Quoted(emit.name), " does not suit a source file, so the name is ",
                               runner.stem));
  }
  const fs::path folder = request.folder;
  CompileResult result{.identifier = runner.identifier, .plan = std::move(compiled.plan)};
  FOLDC_ASSIGN_OR_RETURN(result.files, WriteRunner(runner, folder, observer));
  if (report) {
    FOLDC_RETURN_IF_ERROR(report->Commit());
    result.files.emplace_back(request.report_path);
  }
  if (!request.depfile.empty()) {
    FOLDC_RETURN_IF_ERROR(WriteFileAtomically(
        request.depfile, DepfileText(folder / (runner.stem + ".cc"), model, request)));
  }
  if (request.build) {
    observer.Begin("building the runner");
    FOLDC_ASSIGN_OR_RETURN(result.files.emplace_back(), BuildRunner(runner, folder, observer));
  }
  return result;
}

}  // namespace foldc
