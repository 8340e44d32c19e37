#include "codegen/schedule/chains.h"

#include <algorithm>
#include <set>

#include "codegen/ir/index.h"
#include "codegen/select/ranking.h"
#include "codegen/transform/passes.h"

namespace foldc {
namespace {

using runtime::Chain;
using runtime::Step;

// The sizes of the calls that chains are made for: the typical ones, but that some are divided.
struct Calls {
  static constexpr int64_t kToOne = INT64_MAX;

  int64_t ValueOf(const Dim& size, int64_t least_other = 0) const {
    const auto value = [&](const Dim& root) {
      const bool is_divided = std::ranges::count(divided, root) > 0;
      return Dim(is_divided ? std::max<int64_t>(Typical(root) / divisor, 1)
                            : std::max(Typical(root), least_other));
    };
    return size.Substituted(value).number();
  }

  // A token's calls are one kind, however long its cache has grown.
  int64_t ItemsOf(const Task& task) const {
    constexpr int64_t kLong = 4096;
    const int64_t items = ValueOf(task.items);
    return items > 0 || divisor != kToOne ? items : ValueOf(task.items, kLong);
  }

  Dims divided;
  int64_t divisor = 1;
};

// Those in which GEMMs take other kernels than typically: for one token, and for a quarter.
std::vector<Calls> SmallerCalls(absl::Span<const Launch> launches, const Pipeline& pipeline) {
  std::vector<Calls> kinds = {{.divisor = Calls::kToOne}, {.divisor = 4}};
  for (const Launch& launch : launches) {
    for (const Task* task : launch.Tasks()) {
      const auto* product = pipeline.stage(task->stage).If<Contraction>();
      if (product == nullptr || !task->is_alternative || Calls().ValueOf(task->items) > 0) continue;
      const Dim rows = CountOf(product->rows);
      const Calls token{rows.Roots(), Calls::kToOne};
      if (product->rows.size() <= 2 && token.ValueOf(rows) == 1 && token.ValueOf(task->items) > 0) {
        std::ranges::copy_if(
            token.divided, std::back_inserter(kinds[0].divided),
            [&](const Dim& root) { return std::ranges::count(kinds[0].divided, root) == 0; });
      } else if (kinds[1].divided.empty() && !token.divided.empty()) {
        const Calls quarter{
            {std::ranges::max(token.divided, {}, [](const Dim& root) { return Typical(root); })},
            4};
        if (quarter.ValueOf(task->items) > 0) kinds[1] = quarter;
      }
    }
  }
  std::erase_if(kinds, [](const Calls& calls) { return calls.divided.empty(); });
  return kinds;
}

// A kernel gives every work-group the most that any of its tasks needs.
GroupLoad Covering(GroupLoad a, const GroupLoad& b) {
  a.threads = std::max(a.threads, b.threads);
  a.registers = std::max(a.registers, b.registers);
  a.local_bytes = std::max(a.local_bytes, b.local_bytes);
  return a;
}

struct Candidate {
  uint32_t step = 0;
  const Launch* launch = nullptr;
  GroupLoad load;
};

class ChainFinder {
 public:
  ChainFinder(absl::Span<const Launch> launches, absl::Span<const Step> steps,
              const Selection& selection, Calls calls)
      : launches_(launches),
        steps_(steps),
        pipeline_(selection.pipeline),
        target_(selection.target),
        calls_(std::move(calls)) {}

  std::vector<Chain> Find() && {
    std::set<size_t> landings;
    for (const Launch& launch : launches_) {
      if (launch.jumps()) landings.insert(launch.step.target);
    }
    for (uint32_t step = 0; step < launches_.size(); ++step) {
      if (landings.contains(step)) EndRun(step);
      if (!CanBeLink(launches_[step])) {
        EndRun(step);
        first_ = step + 1;
      } else if (const Candidate candidate = CandidateAt(step); candidate.load.groups > 0) {
        run_.push_back(candidate);
      }
    }
    EndRun(launches_.size());
    return std::move(chains_);
  }

 private:
  bool CanBeLink(const Launch& launch) const {
    const auto has_image = [&](FieldId id) { return pipeline_.field(id).is_image; };
    return !launch.strands.empty() && !launch.HasLoop() && !launch.live &&
           std::ranges::none_of(launch.Tasks(), &Task::takes_seed) &&
           std::ranges::none_of(launch.Fields(), has_image);
  }

  Candidate CandidateAt(uint32_t step) const {
    const Launch& launch = launches_[step];
    Candidate candidate{step, &launch, {.threads = launch.GroupSize()}};
    for (const Strand& strand : launch.strands) {
      candidate.load.groups +=
          strand.in_one_group ? 1
                              : CeilDiv(calls_.ItemsOf(strand.tasks[0]), candidate.load.threads);
    }
    for (const Task* task : launch.Tasks()) {
      candidate.load = Covering(
          candidate.load, {.registers = task->registers, .local_bytes = task->local_memory_bytes});
    }
    return candidate;
  }

  // Work-items that do not cooperate fill the chain's work-groups once every unit has one.
  int64_t GroupSizeIn(const GroupLoad& chain, const Candidate& link) const {
    return link.launch->TakesAnyGroupSize() && link.load.groups > target_.compute_units
               ? chain.threads
               : link.load.threads;
  }

  int64_t GroupsIn(const GroupLoad& chain, const Candidate& link) const {
    return CeilDiv(link.load.groups * link.load.threads, GroupSizeIn(chain, link));
  }

  int64_t Slots(const GroupLoad& load) const {
    return target_.compute_units * GroupsPerUnit(load, target_);
  }

  // In the time between two launches. A chain saves that, but may take more waves of work-groups.
  double CostOf(absl::Span<const Candidate> links, const GroupLoad& load) const {
    constexpr double kWave = 0.25;
    constexpr double kMoreWaves = 0.6;
    if (links.size() == 1) return 1;
    const int64_t slots = Slots(load);
    double cost = 1;
    for (const Candidate& link : links) {
      const int64_t waves = CeilDiv(GroupsIn(load, link), slots);
      const int64_t own_waves = CeilDiv(link.load.groups, Slots(link.load));
      cost += (kMoreWaves * static_cast<double>(std::max<int64_t>(waves - own_waves, 0))) +
              (kWave * static_cast<double>(waves));
    }
    return cost;
  }

  // Cuts the run into the chains and plain launches of least cost.
  void EndRun(uint32_t end) {
    constexpr size_t kMostLinks = 200;
    constexpr size_t kMostFunctions = 16;  // Compilers take more than linear time.
    const size_t most_words = std::min<int64_t>(target_.parameter_bytes, 4096) / 4 - 64;
    std::vector<std::pair<double, size_t>> best(run_.size() + 1, {HUGE_VAL, 0});
    best[0].first = 0;
    std::vector<std::vector<int>> functions = FunctionsOfRun();
    for (size_t first = 0; first < run_.size(); ++first) {
      GroupLoad load = run_[first].load;
      std::set<int> distinct;
      size_t words = 0;
      for (size_t last = first; last < std::min(run_.size(), first + kMostLinks); ++last) {
        load = Covering(load, run_[last].load);
        distinct.insert(functions[last].begin(), functions[last].end());
        words += WordsOf(steps_[run_[last].step]);
        if (last > first && (distinct.size() > kMostFunctions || words > most_words ||
                             load.threads * load.registers > target_.cost.unit_registers)) {
          break;
        }
        const double cost = best[first].first + CostOf({&run_[first], last + 1 - first}, load);
        best[last + 1] = std::min(best[last + 1], {cost, first});
      }
    }
    const size_t earlier = chains_.size();
    for (size_t last = run_.size(); last > 0; last = best[last].second) {
      const size_t first = best[last].second;
      if (last - first < 2) continue;
      chains_.insert(chains_.begin() + static_cast<ptrdiff_t>(earlier),
                     ChainOf({&run_[first], last - first}));
      Chain& chain = chains_[earlier];
      if (first == 0) chain.first = first_;
      if (last < run_.size()) continue;
      chain.end = end;
      if (end < steps_.size() && steps_[end].kind == Step::Kind::kRepeat &&
          steps_[end].target == chain.first) {
        ++chain.end;
      }
    }
    run_.clear();
    first_ = end;
  }

  // Its row and its entry, and for a port the room of another pointer among the arguments.
  static size_t WordsOf(const Step& step) {
    size_t words = 4;
    for (const runtime::Argument& argument : step.arguments) {
      using Kind = runtime::Argument::Kind;
      words += argument.kind == Kind::kInput || argument.kind == Kind::kOutput ? 3 : 1;
    }
    return words;
  }

  std::vector<std::vector<int>> FunctionsOfRun() const {
    absl::flat_hash_map<std::string_view, int> numbers;
    std::vector<std::vector<int>> functions;
    for (const Candidate& link : run_) {
      functions.emplace_back();
      for (const Task* task : link.launch->Tasks()) {
        functions.back().push_back(
            numbers.try_emplace(task->instance, numbers.size()).first->second);
      }
    }
    return functions;
  }

  Chain ChainOf(absl::Span<const Candidate> links) const {
    GroupLoad load;
    for (const Candidate& link : links) load = Covering(load, link.load);
    Chain chain{.first = links.front().step,
                .end = links.back().step + 1,
                .group_size = static_cast<uint32_t>(load.threads)};
    for (const Candidate& link : links) {
      chain.links.push_back({link.step, static_cast<uint32_t>(GroupSizeIn(load, link))});
      chain.most_groups += 2 * std::max(GroupsIn(load, link), Slots(load));
    }
    return chain;
  }

  absl::Span<const Launch> launches_;
  absl::Span<const Step> steps_;
  const Pipeline& pipeline_;
  const Target& target_;
  Calls calls_;
  uint32_t first_ = 0;          // Of the steps since the last jump or landing,
  std::vector<Candidate> run_;  // and those of them that have work.
  std::vector<Chain> chains_;
};

}  // namespace

bool UsesChains(const Selection& selection) {
  return selection.target.Has(runtime::kTensorCores) &&
         std::ranges::count(selection.options.skipped_passes, kChainLaunches) == 0;
}

std::vector<Chain> FindChains(absl::Span<const Launch> launches, absl::Span<const Step> steps,
                              const Selection& selection) {
  std::vector<Calls> kinds = SmallerCalls(launches, selection.pipeline);
  kinds.emplace_back();
  std::vector<Chain> chains;
  for (const Calls& calls : kinds) {
    std::ranges::move(ChainFinder(launches, steps, selection, calls).Find(),
                      std::back_inserter(chains));
  }
  return chains;
}

}  // namespace foldc
