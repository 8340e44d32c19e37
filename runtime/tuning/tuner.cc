#include "runtime/tuning/tuner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <utility>

#include "runtime/base/files.h"
#include "runtime/tuning/difference.h"

namespace foldc::runtime {
namespace {

using Report = std::function<void(const std::string&)>;

// Whatever the locale is.
std::string Microseconds(double seconds) {
  const auto tenths = std::llround(seconds * 1e7);
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10);
}

std::string Scientific(double value) {
  char text[32];
  std::snprintf(text, sizeof(text), "%.1e", value);
  return text;
}

std::string JsonString(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter >= ' ' && letter <= '~' ? letter : '?';
  }
  return quoted + "\"";
}

// The median of the seconds that each step takes.
std::vector<double> TimeSteps(Execution& execution) {
  // Building leaves the device idle, so its clocks need some load to rise again.
  const auto warm = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  size_t runs = 0;
  for (; std::chrono::steady_clock::now() < warm && !Failed(); ++runs) execution.Profile();
  std::vector<std::vector<double>> profiles(std::clamp<size_t>(runs, 3, 31));
  for (std::vector<double>& profile : profiles) {
    if (!Failed()) profile = execution.Profile();
  }
  std::vector<double> medians;
  for (size_t step = 0; step < profiles[0].size() && !Failed(); ++step) {
    std::sort(profiles.begin(), profiles.end(),
              [&](const auto& a, const auto& b) { return a[step] < b[step]; });
    medians.push_back(profiles[profiles.size() / 2][step]);
  }
  return medians;
}

class DeviceTuner {
 public:
  DeviceTuner(const Plan& plan, const Weights& weights, const TuningKit& kit, StartOptions options,
              const Report& report)
      : plan_(plan), weights_(weights), kit_(kit), options_(std::move(options)), report_(report) {}

  void CheckAndProfile() {
    const std::unique_ptr<Execution> execution = Start(plan_, weights_, options_);
    if (Failed()) return;
    const Program& program = *execution->program();
    device_ = program.device().name;
    target_ = program.schedule().target;
    report_(device_ + ", driver " + program.device().driver + ": the " + target_ + " schedule");
    for (const std::string& line : program.rejections()) report_("passed over " + line);
    for (const std::string& line : program.concessions()) report_(line);
    CheckResults(*execution, report_);
    if (Failed()) return;
    const std::vector<double> seconds = TimeSteps(*execution);
    const std::vector<Step>& steps = program.schedule().steps[0];
    double total = 0;
    for (size_t step = 0; step < seconds.size(); ++step) {
      if (seconds[step] > 0) ReportTime(seconds[step], steps[step].label);
      total += seconds[step];
    }
    if (!Failed()) ReportTime(total, "in all");
  }

  void TryVariants() {
    options_.cache_folder.clear();  // Most of these programs never run again.
    int round = 0;
    for (const TuningKit::Trial& trial : kit_.trials) {
      if (trial.schedule.target != target_) continue;
      std::string error;
      const bool counts = Guard(error, [&] { Try(trial); });
      report_("round " + std::to_string(++round) + ": " +
              (counts ? "timed " + std::to_string(trial.choices.size()) + " kernels"
                      : "dropped, since " + error));
    }
  }

  std::string TuningFile() const {
    std::string choices;
    double before = 0;
    double after = 0;
    for (const auto& [key, contest] : contests_) {
      choices.append(choices.empty() ? "\n" : ",\n")
          .append("  {\"key\": " + JsonString(key))
          .append(", \"variant\": " + JsonString(contest.best))
          .append(", \"device\": " + JsonString(device_))
          .append(", \"microseconds\": " + Microseconds(contest.best_seconds) + "}");
      before += contest.first_seconds;
      after += contest.best_seconds;
    }
    report_("the " + std::to_string(contests_.size()) + " kernels with variants took " +
            Microseconds(before) + " us, and now take " + Microseconds(after) + " us");
    return "{\"version\": 1, \"choices\": [" + choices + "\n]}\n";
  }

 private:
  struct Contest {
    std::string best;
    double best_seconds = 0;
    double first_seconds = 0;
  };

  void ReportTime(double seconds, const std::string& label) const {
    const std::string number = Microseconds(seconds);
    report_(std::string(12 - std::min<size_t>(number.size(), 12), ' ') + number + " us  " + label);
  }

  // Afterwards the inputs stay on the device.
  void CheckResults(Execution& execution, const Report& report) const {
    std::vector<Dims> shapes;
    std::vector<const void*> inputs;
    for (const TuningKit::Sample& input : kit_.inputs) {
      shapes.push_back({input.shape.data(), input.shape.size()});
      inputs.push_back(weights_[input.weight].data());
    }
    execution.SetShapes(0, shapes.data());
    if (!Failed()) execution.Submit(inputs.data());
    if (Failed()) return;
    std::vector<std::string> outputs(kit_.references.size());
    std::vector<void*> targets;
    for (std::string& output : outputs) {
      output.resize(static_cast<size_t>(execution.bytes(inputs.size() + targets.size())));
      targets.push_back(output.data());
    }
    execution.ReadOutputs(targets.data());
    const double tolerance = kit_.tolerance_in_millionths * 1e-6;
    for (size_t index = 0; index < outputs.size() && !Failed(); ++index) {
      const TuningKit::Sample& reference = kit_.references[index];
      const size_t port = inputs.size() + index;
      const std::string name = DescribePort(plan_.signatures[0], port);
      if (execution.shape(port) != reference.shape) {
        return Fail(name + " is wrong: its shape is " + DimsText(execution.shape(port)) + ", not " +
                    DimsText(reference.shape));
      }
      const double error = RelativeError(plan_.signatures[0].outputs[index].dtype, outputs[index],
                                         weights_[reference.weight]);
      if (error > tolerance) {
        return Fail(name + " is wrong: its relative error is " + Scientific(error) +
                    ", and the bound is " + Scientific(tolerance));
      }
      report(name + " matches its reference: relative error " + Scientific(error));
    }
  }

  void Try(const TuningKit::Trial& trial) {
    // Less than this is noise, and the variants come most promising first.
    constexpr double kLeastGain = 0.98;
    const auto candidate = [&](size_t) { return Candidate{plan_, trial.schedule, weights_}; };
    const std::unique_ptr<Execution> execution = Start(1, candidate, options_);
    if (!Failed()) CheckResults(*execution, [](const std::string&) {});
    if (Failed()) return;
    const std::vector<double> seconds = TimeSteps(*execution);
    std::vector<double> of_kernel(trial.schedule.kernels.size());
    for (size_t step = 0; step < seconds.size(); ++step) {
      if (seconds[step] > 0)
        of_kernel[execution->program()->schedule().steps[0][step].kernel] += seconds[step];
    }
    // A key's steps may have several kernels. One that was refused or not reached has no time.
    std::map<std::pair<std::string, std::string>, double> times;
    for (const auto& [key, variant, kernel] : trial.choices)
      times[{key, variant}] += of_kernel[kernel];
    for (const auto& [choice, time] : times) {
      if (time <= 0) continue;
      const Contest first{choice.second, time, time};
      Contest& contest = contests_.try_emplace(choice.first, first).first->second;
      if (time < contest.best_seconds * kLeastGain)
        contest = {choice.second, time, contest.first_seconds};
    }
  }

  const Plan& plan_;
  const Weights& weights_;
  const TuningKit& kit_;
  StartOptions options_;
  const Report& report_;
  std::string device_;
  std::string target_;
  std::map<std::string, Contest> contests_;
};

}  // namespace

void TuneOnDevice(const Plan& plan, const Weights& weights, const TuningKit& kit,
                  StartOptions options, const std::string& path, const Report& report) {
  DeviceTuner tuner(plan, weights, kit, std::move(options), report);
  tuner.CheckAndProfile();
  if (Failed()) return;
  tuner.TryVariants();
  ReplaceFile(path, {tuner.TuningFile()});
}

}  // namespace foldc::runtime
