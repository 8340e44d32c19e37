#include "driver/device/bench.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "driver/common/runtime_status.h"
#include "driver/device/timing.h"

namespace foldc {
namespace {

// Calls until there are `least` samples and `seconds` have passed.
std::vector<double> TimeCalls(DeviceModel& model, bool host_memory, int64_t least, double seconds) {
  std::vector<double> samples;
  for (const Stopwatch all; std::ssize(samples) < least || all.Seconds() < seconds;) {
    const Stopwatch call;
    if (host_memory) {
      model.RunAgain();
    } else {
      model.execution().Enqueue();
      model.execution().Finish();
    }
    samples.push_back(call.Seconds());
  }
  return samples;
}

// At the typical sizes.
int LaunchesSavedByChains(const runtime::Schedule& schedule) {
  std::vector<bool> is_saved(schedule.steps[0].size());
  for (const runtime::Chain& chain : schedule.chains) {
    const auto has_items = [&](const runtime::Chain::Link& link) {
      return schedule.steps[0][link.step].global[0] > 0;
    };
    if (chain.signature != 0 || !std::ranges::all_of(chain.links, has_items)) continue;
    for (size_t i = 1; i < chain.links.size(); ++i) is_saved[chain.links[i].step] = true;
  }
  return static_cast<int>(std::ranges::count(is_saved, true));
}

void DescribeProgram(const runtime::Program& program, BenchResult& result) {
  result.last_run.device = program.device().name;
  result.driver = program.device().driver;
  result.target = program.schedule().family;
  const std::string& options = program.schedule().build_options;
  const bool has_images =
      absl::StrContains(options, "USES_IMAGES") && !absl::StrContains(options, "HAS_NO_IMAGES");
  result.storage = has_images ? "image" : "buffer";
  result.size = SizeOf(program.schedule());
  result.size.launches -= LaunchesSavedByChains(program.schedule());
  result.programs_built = static_cast<int>(program.kernels().built_from_source());
}

std::vector<LaunchProfile> ProfileOf(const runtime::Schedule& schedule, size_t signature,
                                     absl::Span<const double> seconds, const Ceilings& ceilings) {
  std::vector<LaunchProfile> profile;
  for (int index = 0; index < std::ssize(seconds); ++index) {
    const runtime::Step& step = schedule.steps[signature][index];
    if (step.kind != runtime::Step::Kind::kLaunch) continue;
    LaunchProfile& launch =
        profile.emplace_back(LaunchProfile{.step = index,
                                           .label = step.label,
                                           .kernel = schedule.kernels[step.kernel].entry,
                                           .origins = step.origins,
                                           .seconds = seconds[index]});
    if (launch.seconds <= 0) continue;  // In a branch that was not taken.
    launch.bytes_per_second = static_cast<double>(step.bytes_moved) / launch.seconds;
    launch.flops_per_second = static_cast<double>(step.flops) / launch.seconds;
    const double memory = launch.bytes_per_second / ceilings.copy_bytes;
    const double arithmetic =
        launch.flops_per_second / std::max(ceilings.fma_flops, ceilings.tensor_flops);
    launch.ceiling_share = std::max(memory, arithmetic);
    launch.is_memory_bound = memory >= arithmetic;
  }
  return profile;
}

absl::StatusOr<BenchResult> BenchOn(const Job& job, const BenchRequest& request,
                                    const DeviceSetup& setup, Observer& observer) {
  constexpr int kFewestRuns = 5;
  constexpr int kMostProfiledRuns = 21;
  BenchResult result;
  const Stopwatch stopwatch;
  FOLDC_ASSIGN_OR_RETURN(auto model, DeviceModel::Start(job, PinnedToFeed(job), setup, observer));
  result.start_seconds = model->start_seconds();
  result.compile_seconds = stopwatch.Seconds() - result.start_seconds;
  result.last_run.ports = model->output_ports();
  DescribeProgram(model->program(), result);

  observer.Begin(absl::StrCat("timing on ", setup.device.name));
  FOLDC_RETURN_IF_ERROR(model->Run(job.feed).status());
  FOLDC_RETURN_IF_ERROR(Guarded([&] {
    TimeCalls(*model, request.host_memory, 0, request.seconds / 5);  // Clocks rise under load.
    result.call_seconds =
        request.runs > 0 ? TimeCalls(*model, request.host_memory, request.runs, 0)
                         : TimeCalls(*model, request.host_memory, kFewestRuns, request.seconds);
  }));
  FOLDC_ASSIGN_OR_RETURN(result.last_run.outputs, model->ReadOutputs());
  if (!request.profile && !request.ceilings) return result;

  std::vector<double> step_seconds;
  if (request.profile && !model->program().schedule().chains.empty()) {
    DeviceSetup apart = setup;
    apart.start.chains = runtime::StartOptions::Chains::kNever;
    model.reset();
    FOLDC_ASSIGN_OR_RETURN(model, DeviceModel::Start(job, PinnedToFeed(job), apart, observer));
    FOLDC_RETURN_IF_ERROR(model->Run(job.feed).status());
  }
  if (request.profile) {
    const int runs =
        static_cast<int>(std::min<size_t>(result.call_seconds.size(), kMostProfiledRuns));
    FOLDC_ASSIGN_OR_RETURN(step_seconds, model->TimeSteps(runs));
  }
  observer.Begin("measuring the device's ceilings");
  FOLDC_ASSIGN_OR_RETURN(const Ceilings ceilings, MeasureCeilings(setup));
  result.ceilings = ceilings;
  result.profile = ProfileOf(model->program().schedule(), model->execution().signature(),
                             step_seconds, ceilings);
  return result;
}

}  // namespace

absl::StatusOr<BenchResult> Bench(const Job& job, const BenchRequest& request, Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(const DeviceSetup setup, SetUpDevice(request.device, job, observer));
  return About(job.path, BenchOn(job, request, setup, observer));
}

}  // namespace foldc
