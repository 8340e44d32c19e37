// Fits a target's rates (codegen/target/cost_model.h) to the times that `foldc tune --verbose`
// prints.
//   bench_fit_rates TARGET < TIMINGS
// It fits on every other GEMM, and says how the rest fare, so that a gain is not just noise.
#include <cmath>
#include <cstdio>
#include <functional>
#include <iostream>
#include <regex>

#include "absl/strings/str_split.h"
#include "codegen/select/tensor_core_variants.h"
#include "codegen/select/tiled_variants.h"

namespace foldc {
namespace {

struct Timing {
  std::function<GroupLoad(const CostModel&)> load;
  double microseconds;
};
using Contest = std::vector<Timing>;  // The variants of one GEMM.

struct Rate {
  const char* name;
  double* value;
};

std::vector<Rate> RatesOf(CostModel& cost) {
#define RATE(name)    \
  {                   \
    #name, &cost.name \
  }
  return {RATE(tiled.fetch_instructions),
          RATE(tiled.a_instructions),
          RATE(tiled.gather_instructions),
          RATE(tiled.step_instructions),
          RATE(tiled.instructions_per_cycle),
          RATE(tiled.local_read_cycles),
          RATE(tiled.local_write_cycles),
          RATE(tiled.load_bytes_per_cycle),
          RATE(tiled.step_latency),
          RATE(tiled.instruction_latency),
          RATE(tiled.store_bytes_per_cycle),
          RATE(tiled.slice_sums_per_cycle),
          RATE(tiled.ends_latency),
          RATE(mma.copy_instructions),
          RATE(mma.compute_instructions),
          RATE(mma.gather_instructions),
          RATE(mma.row_gather_instructions),
          RATE(mma.small_group_gather_instructions),
          RATE(mma.step_instructions),
          RATE(mma.mma_cycles),
          RATE(mma.group_mma_cycles),
          RATE(mma.read_cycles),
          RATE(mma.group_read_cycles),
          RATE(mma.load_bytes_per_cycle),
          RATE(mma.short_row_bytes_per_cycle),
          RATE(mma.step_cycles),
          RATE(mma.load_latency),
          RATE(mma.group_load_delay),
          RATE(mma.mma_latency),
          RATE(mma.group_mma_latency),
          RATE(mma.read_latency),
          RATE(mma.instruction_latency),
          RATE(mma.step_latency),
          RATE(mma.store_bytes_per_cycle),
          RATE(mma.short_store_bytes_per_cycle),
          RATE(mma.slice_sums_per_cycle),
          RATE(mma.epilogue_instruction_latency),
          RATE(mma.result_latency),
          RATE(mma.ends_latency)};
#undef RATE
}

template <typename Variant>
void AddTiming(const std::vector<Variant>& variants, const std::string& name,
               const GemmProblem& problem, double microseconds, Contest& contest) {
  const auto found = std::ranges::find(variants, name, &Variant::Name);
  if (found == variants.end()) return;
  contest.push_back(
      {[=, variant = *found](const CostModel& cost) { return LoadOf(variant, problem, cost); },
       microseconds});
}

std::vector<Contest> ReadContests(const Target& target) {
  // A key leaves out the epilogue's arithmetic. This is a bias and an activation.
  constexpr int64_t kEpilogueInstructions = 2;
  const std::regex pattern(
      R"((\w+ (gemm|mma_fp16|mma_tf32) b(\d+) m(\d+) n(\d+) k([\dx]+) run(\d+)( prologue)? out(\d+)) \| (.+) \| ([\d.]+) us)");
  std::map<std::string, Contest> contests;
  std::smatch match;
  for (std::string line; std::getline(std::cin, line);) {
    if (!std::regex_search(line, match, pattern)) continue;
    const auto number = [&](int group) { return std::stoll(match[group]); };
    GemmProblem problem{.batches = number(3),
                        .m = number(4),
                        .n = number(5),
                        .k = 1,
                        .gathers_a = number(7) < 4,
                        .epilogue_instructions = kEpilogueInstructions,
                        .epilogue_bytes = number(9),
                        .elements = match[2] == "mma_fp16" ? 8 : 4};
    for (const std::string& size : std::vector<std::string>(absl::StrSplit(match.str(6), 'x')))
      problem.k *= std::stoll(size);
    problem.copies_a = number(7) >= problem.elements && !match[8].matched;
    Contest& contest = contests[match[1]];
    if (match[2] == "gemm") {
      AddTiming(TiledVariants(problem, target), match[10], problem, std::stod(match[11]), contest);
    } else {
      AddTiming(MmaVariants(problem, target), match[10], problem, std::stod(match[11]), contest);
    }
  }
  std::vector<Contest> result;
  for (auto& [key, contest] : contests) {
    if (contest.size() > 1) result.push_back(std::move(contest));
  }
  return result;
}

struct Score {
  double misfit =
      0;  // The variance of log(estimate / time) within a GEMM: only the ranking matters.
  double regret = 0;  // The first-ranked variant's time over the best one's, as a geometric mean.
};

Score ScoreOf(const std::vector<Contest>& contests, const Target& target) {
  Score score;
  for (const Contest& contest : contests) {
    double sum = 0;
    double squares = 0;
    std::pair<double, double> first{HUGE_VAL, 0};
    for (const Timing& timing : contest) {
      const double cycles = EstimateCycles(timing.load(target.cost), target);
      const double error = std::log(cycles / timing.microseconds);
      sum += error;
      squares += error * error;
      first = std::min(first, {cycles, timing.microseconds});
    }
    const auto count = static_cast<double>(contest.size());
    score.misfit += (squares / count) - std::pow(sum / count, 2);
    score.regret +=
        std::log(first.second / std::ranges::min(contest, {}, &Timing::microseconds).microseconds);
  }
  const auto count = static_cast<double>(contests.size());
  return {.misfit = score.misfit / count, .regret = std::exp(score.regret / count)};
}

// By one rate at a time, in ever smaller steps. A rate that the data say little about stays put.
void Fit(const std::vector<Contest>& contests, Target& target) {
  constexpr double kLeastGain = 0.995;
  double best = ScoreOf(contests, target).misfit;
  for (const double factor : {1.5, 1.5, 1.2, 1.2, 1.2, 1.05, 1.05, 1.05}) {
    for (const Rate& rate : RatesOf(target.cost)) {
      for (const double change : {factor, 1 / factor}) {
        const double before = std::exchange(*rate.value, *rate.value * change);
        const double misfit = ScoreOf(contests, target).misfit;
        if (misfit < best * kLeastGain) {
          best = misfit;
          break;
        }
        *rate.value = before;
      }
    }
  }
}

int Main(std::string_view name) {
  const auto* known = std::ranges::find(KnownTargets(), name, &Target::name);
  const std::vector<Contest> all =
      known == KnownTargets().end() ? std::vector<Contest>() : ReadContests(*known);
  if (all.size() < 2) {
    std::fputs("usage: bench_fit_rates TARGET < TIMINGS, with two GEMMs or more\n", stderr);
    return 2;
  }
  std::array<std::vector<Contest>, 2> halves;
  for (size_t i = 0; i < all.size(); ++i) halves[i % 2].push_back(all[i]);
  Target fitted = *known;
  Fit(halves[0], fitted);
  const Score before = ScoreOf(halves[1], *known);
  const Score after = ScoreOf(halves[1], fitted);
  std::printf(
      "On the %zu GEMMs of %zu that were held out, the first choice takes %.3f times the best "
      "one's time with today's rates, and %.3f with these:\n",
      halves[1].size(), all.size(), before.regret, after.regret);
  for (const Rate& rate : RatesOf(fitted.cost))
    std::printf("  %s = %.3g\n", rate.name, *rate.value);
  return 0;
}

}  // namespace
}  // namespace foldc

int main(int argc, char** argv) { return foldc::Main(argc == 2 ? argv[1] : ""); }
