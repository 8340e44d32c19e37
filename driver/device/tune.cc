#include "driver/device/tune.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "codegen/transform/passes.h"
#include "driver/common/compare.h"
#include "driver/device/timing.h"

namespace foldc {
namespace {

// A key and the variant to try for it.
using Trial = std::pair<std::string, std::string>;

// One key: a kernel, however many steps launch it.
struct Contest {
  std::string first;
  std::vector<std::string> untried;
  double first_seconds = 0;
  TuningResult best;
};

class Tuner {
 public:
  Tuner(const Job& job, const Model& lowered, DeviceSetup setup, bool verbose, Observer& observer)
      : job_(job),
        lowered_(lowered),
        setup_(std::move(setup)),
        verbose_(verbose),
        observer_(observer) {
    setup_.start.cache_folder.clear();  // Most of these programs never run again.
    setup_.codegen.skipped_passes.emplace_back(kShareLaunches);  // Each task needs its own time.
    tolerance_ = ToleranceOf(*job.model.graph);
    for (Target& target : setup_.codegen.targets) target.spare = {};  // It would be timed instead.
    if (setup_.codegen.precision != Precision::kFp32) {
      tolerance_ = std::max(tolerance_, kReducedPrecisionTolerance);
    }
  }

  absl::StatusOr<TuneResult> Run(int64_t most_rounds) {
    FOLDC_RETURN_IF_ERROR(MeasureUntuned());
    int64_t rounds = 0;
    for (const auto& [key, contest] : contests_)
      rounds = std::max(rounds, std::ssize(contest.untried));
    rounds = std::min(rounds, most_rounds);
    for (int64_t round = 0; round < rounds; ++round) {
      observer_.Progress(absl::StrCat("timing variants of ", contests_.size(), " kernels"), round,
                         rounds);
      std::vector<Trial> trials;
      for (const auto& [key, contest] : contests_) {
        if (round < std::ssize(contest.untried)) trials.emplace_back(key, contest.untried[round]);
      }
      TryOrSplit(trials);
    }
    return Summary();
  }

 private:
  absl::Status MeasureUntuned() {
    setup_.start.chains = runtime::StartOptions::Chains::kNever;
    FOLDC_ASSIGN_OR_RETURN(const auto model, DeviceModel::Start(lowered_, setup_, observer_));
    const runtime::Schedule& running = model->program().schedule();
    std::erase_if(setup_.codegen.targets,
                  [&](const Target& each) { return each.name != running.target; });
    FOLDC_ASSIGN_OR_RETURN(reference_, model->Run(job_.feed));
    FOLDC_ASSIGN_OR_RETURN(const auto seconds, TimeVariants(*model));
    for (const Tunable& tunable : model->compiled().tunables) {
      Contest& contest = contests_[tunable.key];
      contest.first = tunable.chosen;
      contest.untried = tunable.variants;
      std::erase(contest.untried, tunable.chosen);
      contest.first_seconds = seconds.at({tunable.key, tunable.chosen});
      contest.best = {tunable.chosen, setup_.device.name, contest.first_seconds};
    }
    return absl::OkStatus();
  }

  // The seconds that one call spends on each key's present variant.
  absl::StatusOr<std::map<Trial, double>> TimeVariants(DeviceModel& model) {
    // Building leaves the device idle, so its clocks need some load to rise again.
    constexpr double kWarmSeconds = 0.1;
    int runs = 0;
    for (const Stopwatch warm; warm.Seconds() < kWarmSeconds; ++runs) {
      FOLDC_RETURN_IF_ERROR(model.TimeSteps(1).status());
    }
    FOLDC_ASSIGN_OR_RETURN(const std::vector<double> steps,
                           model.TimeSteps(std::clamp(runs, 3, 31)));
    std::map<Trial, double> seconds;
    for (const Tunable& tunable : model.compiled().tunables) {
      if (verbose_ && !seconds.contains({tunable.key, tunable.chosen})) {
        observer_.Note(absl::StrFormat("%s | %s | %.2f us", tunable.key, tunable.chosen,
                                       steps[tunable.step] * 1e6));
      }
      seconds[{tunable.key, tunable.chosen}] += steps[tunable.step];
    }
    return seconds;
  }

  absl::Status Try(absl::Span<const Trial> trials) {
    // Less than this is noise, and the variants come most promising first.
    constexpr double kLeastGain = 0.98;
    DeviceSetup setup = setup_;
    for (const auto& [key, variant] : trials) setup.codegen.tuning[key] = variant;
    Observer silent;
    FOLDC_ASSIGN_OR_RETURN(const auto model, DeviceModel::Start(lowered_, setup, silent));
    FOLDC_ASSIGN_OR_RETURN(const std::vector<Datum> outputs, model->Run(job_.feed));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Comparison comparison = Compare(outputs[i], reference_[i], tolerance_);
      if (!comparison.matches) return Invalid("output ", i, " is wrong: ", comparison.text);
    }
    FOLDC_ASSIGN_OR_RETURN(const auto seconds, TimeVariants(*model));
    for (const Trial& trial : trials) {
      TuningResult& best = contests_[trial.first].best;
      const auto timed = seconds.find(trial);
      if (timed == seconds.end() || timed->second >= best.seconds * kLeastGain) continue;
      best.variant = trial.second;
      best.seconds = timed->second;
    }
    return absl::OkStatus();
  }

  // Halves a failing set until the variants at fault stand alone.
  void TryOrSplit(absl::Span<const Trial> trials) {
    const absl::Status status = Try(trials);
    if (status.ok()) return;
    if (trials.size() == 1) {
      constexpr size_t kLongestReason = 400;  // A build log can be pages.
      ++dropped_;
      observer_.Note(absl::StrCat("dropped variant ", Quoted(trials[0].second), " of ",
                                  Quoted(trials[0].first), ": ",
                                  status.message().substr(0, kLongestReason)));
      return;
    }
    TryOrSplit(trials.first(trials.size() / 2));
    TryOrSplit(trials.subspan(trials.size() / 2));
  }

  TuneResult Summary() const {
    TuneResult result{.device = setup_.device.name, .dropped = dropped_};
    for (const auto& [key, contest] : contests_) {
      if (contest.first_seconds <= 0) continue;  // In a branch that was not taken.
      result.best[key] = contest.best;
      result.improved += contest.best.variant == contest.first ? 0 : 1;
      result.seconds_before += contest.first_seconds;
      result.seconds_after += contest.best.seconds;
    }
    return result;
  }

  const Job& job_;
  const Model& lowered_;
  DeviceSetup setup_;
  bool verbose_;
  Observer& observer_;
  double tolerance_ = 0;
  std::vector<Datum> reference_;
  std::map<std::string, Contest> contests_;
  int dropped_ = 0;
};

}  // namespace

absl::StatusOr<TuneResult> Tune(const Job& job, const TuneRequest& request, Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(DeviceSetup setup, SetUpDevice(request.device, job, observer));
  FOLDC_ASSIGN_OR_RETURN(const Model lowered,
                         About(job.path, LowerForDevice(job.model, PinnedToFeed(job), observer)));
  return About(
      job.path,
      Tuner(job, lowered, std::move(setup), request.verbose, observer).Run(request.rounds));
}

}  // namespace foldc
