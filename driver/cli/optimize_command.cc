#include <filesystem>

#include "absl/strings/str_format.h"
#include "compiler/base/deferred.h"
#include "compiler/io/load.h"
#include "compiler/io/model_writer.h"
#include "compiler/ir/clone.h"
#include "driver/cli/commands.h"
#include "driver/cli/optimize_flags.h"
#include "driver/cli/report_flag.h"
#include "driver/common/overwrites.h"
#include "driver/common/table.h"
#include "driver/common/usage.h"
#include "driver/optimize/summary.h"
#include "driver/precision/account.h"
#include "driver/report/report_file.h"

namespace foldc::cli {
namespace {

std::string PassList() {
  std::vector<TableRow> rows;
  for (const Pass& pass : OptimizePasses())
    rows.push_back({std::string(pass.name), std::string(pass.summary)});
  return TableText(rows, "ll");
}

// Optimises `model`, and compares it with what it was if asked to.
absl::StatusOr<OptimizeResult> OptimizeAndCheck(Model& model, const OptimizeOptions& options,
                                                const std::optional<CheckRequest>& check,
                                                Console& console) {
  console.Begin("optimising");
  if (!check) return Optimize(model, options);
  Model original = CloneModel(model);
  FOLDC_ASSIGN_OR_RETURN(OptimizeResult result, Optimize(model, options));
  Model optimized = CloneModel(model);
  FOLDC_RETURN_IF_ERROR(ApplyInterface(original, options).status());
  FOLDC_RETURN_IF_ERROR(ApplyInterface(optimized, {}).status());
  FOLDC_ASSIGN_OR_RETURN(const double error,
                         CheckSameResults(original, optimized, *check, console));
  console.Print(absl::StrFormat("check passed: largest relative error %.2g\n", error));
  return result;
}

// Freeing a large graph node by node would take a tenth of the run.
void KeepUntilExit(Model model) {
  static auto* const kKept = new std::vector<Model>();
  kKept->push_back(std::move(model));
}

class OptimizeCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags_.Declare(flags);
    DeclareReportFlag(flags, report_path_);
  }

  absl::Status Run(Console& console) override {
    if (flags_.lists_passes()) {
      console.Print(PassList());
      return absl::OkStatus();
    }
    if (flags_.model_path().empty())
      return WithRemedy(BadUsage("no model given"), "see foldc optimize --help");
    FOLDC_ASSIGN_OR_RETURN(const std::filesystem::path output, flags_.OutputPath());
    FOLDC_ASSIGN_OR_RETURN(const SaveOptions saving, flags_.Saving());
    AllowDeferring();
    console.Begin("loading");
    FOLDC_ASSIGN_OR_RETURN(model_, LoadModel(flags_.model_path()));
    std::vector<std::string> sources = flags_.InputFiles(*model_.graph);
    sources.insert(sources.end(), model_.files.begin() + 1, model_.files.end());
    FOLDC_RETURN_IF_ERROR(CheckOverwrites({output, report_path_}, sources));
    FOLDC_ASSIGN_OR_RETURN(OptimizeOptions options, flags_.Options(model_, console));
    if (!output.empty()) options.spill_folder = (output.parent_path() / ".").string();
    const ConversionRequest conversion = flags_.Conversion();
    const bool needs_original = !report_path_.empty() || !conversion.dtype.empty();
    const Model loaded = needs_original ? CloneModel(model_) : Model();
    const int opset = model_.OpsetOf();
    const absl::StatusOr<OptimizeResult> result =
        OptimizeAndCheck(model_, options, flags_.Check(), console);
    if (!result.ok()) return WithSubject(result.status(), flags_.model_path());
    const absl::StatusOr<PrecisionAccount> precision =
        ConvertModel(model_, loaded, options, conversion, console);
    if (!precision.ok()) return WithSubject(precision.status(), flags_.model_path());
    std::optional<AtomicFile> report;
    if (!report_path_.empty()) {
      FOLDC_ASSIGN_OR_RETURN(AtomicFile staged,
                             StageReport(report_path_, loaded, options, nullptr, *precision));
      report.emplace(std::move(staged));
    }

    SavedModel saved;
    if (output.empty()) {
      saved.bytes = std::ssize(WriteModelProto(model_));
    } else {
      console.Begin("saving");
      FOLDC_ASSIGN_OR_RETURN(saved, SaveModel(model_, output, saving));
    }
    if (report) FOLDC_RETURN_IF_ERROR(report->Commit());
    if (options.weight_type) console.Note(QuantizedNote(result->quantized));
    if (options.target_opset == 0 && model_.OpsetOf() != opset) {
      console.Note(absl::StrCat("the model went from opset ", opset, " to ", model_.OpsetOf()));
    }
    if (!flags_.is_quiet()) Summarize(result->journal, saved, console);
    if (!flags_.is_quiet()) console.Print(AccountText(*precision, loaded));
    if (flags_.only_inspects()) {
      console.Note("no model was written, since --inspect is given");
    } else if (output.empty() && !report) {
      console.Note("nothing was written; name an output with -o");
    }
    KeepUntilExit(std::move(model_));
    return absl::OkStatus();
  }

 private:
  void Summarize(const Journal& journal, const SavedModel& saved, Console& console) const {
    if (flags_.is_verbose()) console.Print(PassTable(journal) + "\n");
    console.Print(BeforeAndAfterTable(model_, saved.bytes));
    if (!saved.data_path.empty())
      console.Note(absl::StrCat("the weights are in ", saved.data_path.string()));
    if (const std::optional<std::string> note = OverridableNote(*model_.graph)) console.Note(*note);
    if (const std::optional<std::string> note = UnfoldedNote(model_, journal)) console.Note(*note);
  }

  OptimizeFlags flags_;
  std::string report_path_;
  Model model_;
};

}  // namespace

std::unique_ptr<Command> MakeOptimizeCommand() { return std::make_unique<OptimizeCommand>(); }

}  // namespace foldc::cli
