#include "codegen/schedule/chains.h"

#include <algorithm>
#include <set>

#include "codegen/ir/index.h"
#include "codegen/select/ranking.h"
#include "codegen/transform/passes.h"
#include "runtime/plan/chain_table.h"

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

// Hopper's tensor cores read tiles that are aligned so.
constexpr int64_t kLocalAlignment = 1024;

struct Candidate {
  uint32_t step = 0;
  const Launch* launch = nullptr;
  GroupLoad load;
  double cycles = 0;  // Of its work, roughly.
};

// The greatest of any link.
struct Demands {
  void Add(const Candidate& link) {
    registers = std::max(registers, std::min<int64_t>(link.load.registers, 255));
    threads = std::max(threads, link.load.threads);
  }

  int64_t registers = 1;
  int64_t threads = 1;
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
           launch.GroupSize() % target_.cost.sub_group_size == 0 &&
           PartsOf(launch, target_.max_group_size, target_).at_once > 0 &&
           std::ranges::none_of(launch.Tasks(), &Task::takes_seed) &&
           std::ranges::none_of(launch.Fields(), has_image);
  }

  Candidate CandidateAt(uint32_t step) const {
    const Launch& launch = launches_[step];
    Candidate candidate{step, &launch, {.threads = launch.GroupSize()}};
    GroupLoad& load = candidate.load;
    int64_t typical_groups = 0;
    for (const Strand& strand : launch.strands) {
      const Task& task = strand.tasks[0];
      load.groups += strand.in_one_group ? 1 : CeilDiv(calls_.ItemsOf(task), load.threads);
      typical_groups += strand.in_one_group ? 1 : CeilDiv(Calls().ItemsOf(task), load.threads);
    }
    for (const Task* task : launch.Tasks()) {
      load.registers = std::max(load.registers, task->registers);
      load.local_bytes = std::max(load.local_bytes, task->local_memory_bytes);
    }
    const ChainRates& rate = target_.cost.chain;
    // A GEMM of few rows streams its weights as well in a chain as outside.
    if (typical_groups > 0 && launch.Tasks()[0]->family != "gemv") {
      double cycles =
          std::max(static_cast<double>(steps_[step].flops) / rate.flops_per_cycle,
                   static_cast<double>(steps_[step].bytes_moved) / rate.bytes_per_cycle) /
          target_.compute_units;
      // Every GEMM waits so long, in a chain or not.
      const double least = target_.cost.mma.ends_latency + target_.cost.mma.load_latency;
      for (const Task* task : launch.Tasks()) cycles = std::max(cycles, task->cycles - least);
      candidate.cycles =
          cycles * static_cast<double>(load.groups) / static_cast<double>(typical_groups);
    }
    return candidate;
  }

  // The largest work-group that leaves each link its registers, unless a link's own is larger.
  int64_t SizeFor(const Demands& most) const {
    constexpr int64_t kStep = 128;
    return std::clamp(target_.cost.unit_registers / most.registers / kStep * kStep,
                      RoundUp(most.threads, kStep), target_.max_group_size);
  }

  // The cycles that it adds to a chain of that size, beyond what its own launch works.
  double CostOf(const Candidate& link, int64_t size) const {
    const ChainRates& rate = target_.cost.chain;
    const auto spilled = static_cast<double>(std::max<int64_t>(
        std::min<int64_t>(link.load.registers, 255) - (target_.cost.unit_registers / size), 0));
    const int64_t in_a_turn = CeilDiv(link.load.groups, target_.compute_units);
    const int64_t rounds = CeilDiv(in_a_turn, PartsOf(*link.launch, size, target_).at_once);
    const int64_t waves = CeilDiv(in_a_turn, GroupsPerUnit(link.load, target_));
    return rate.link_cycles + (rate.spill_cycles * spilled * spilled) +
           (rate.round_cycles * static_cast<double>(std::max<int64_t>(rounds - waves, 0))) +
           (link.cycles * (rounds > 1 ? rate.slowing_of_rounds : rate.slowing));
  }

  // Then launches wait in the queue, and the gaps between them are as short as a link's.
  bool HostKeepsAhead() const {
    double cycles = 0;
    for (const Candidate& link : run_) cycles += link.cycles;
    return cycles > 1.5 * target_.cost.chain.launch_cycles * static_cast<double>(run_.size());
  }

  // Cuts the run into the chains and plain launches of least cost.
  void EndRun(uint32_t end) {
    constexpr size_t kMostLinks = 200;
    constexpr size_t kMostFunctions = 16;  // Compilers take more than linear time.
    const size_t most_words = (std::min<int64_t>(target_.parameter_bytes, 4096) / 4) - 64;
    if (HostKeepsAhead()) run_.clear();
    std::vector<std::pair<double, size_t>> best(run_.size() + 1, {HUGE_VAL, 0});
    best[0].first = 0;
    const std::vector<std::vector<int>> functions = FunctionsOfRun();
    for (size_t first = 0; first < run_.size(); ++first) {
      std::set<int> distinct;
      size_t words = 0;
      int64_t size = target_.max_group_size;
      double links = 0;
      Demands most;
      for (size_t last = first; last < std::min(run_.size(), first + kMostLinks); ++last) {
        distinct.insert(functions[last].begin(), functions[last].end());
        words += WordsOf(steps_[run_[last].step]);
        if (last > first && (distinct.size() > kMostFunctions || words > most_words)) break;
        most.Add(run_[last]);
        if (const int64_t fit = SizeFor(most); fit != size) {
          size = fit;
          links = 0;
          for (size_t i = first; i < last; ++i) links += CostOf(run_[i], size);
        }
        links += CostOf(run_[last], size);
        const double cost =
            best[first].first + target_.cost.chain.launch_cycles + (last == first ? 0 : links);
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
    size_t words = runtime::kChainLinkWords + 4;  // With its case and what it prefetches.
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
    Demands most;
    for (const Candidate& link : links) most.Add(link);
    const int64_t size = SizeFor(most);
    Chain chain{.first = links.front().step,
                .end = links.back().step + 1,
                .group_size = static_cast<uint32_t>(size)};
    for (const Candidate& link : links) {
      chain.links.push_back({link.step});
      const int64_t one_round =
          target_.compute_units * PartsOf(*link.launch, size, target_).at_once;
      chain.most_groups += 2 * std::max(link.load.groups, one_round);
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
  return selection.target.has_chains &&
         std::ranges::count(selection.options.skipped_passes, kChainLaunches) == 0;
}

LinkParts PartsOf(const Launch& link, int64_t chain_size, const Target& target) {
  constexpr int64_t kMostBarriers = 15;
  LinkParts parts{.at_once = std::min(chain_size / link.GroupSize(), kMostBarriers)};
  for (const Task* task : link.Tasks()) {
    parts.local_memory_bytes =
        std::max(parts.local_memory_bytes, RoundUp(task->local_memory_bytes, kLocalAlignment));
  }
  if (parts.local_memory_bytes > 0) {
    // The chain keeps a word of its own.
    const int64_t room = target.local_memory_bytes - kLocalAlignment;
    parts.at_once = std::min(parts.at_once, room / parts.local_memory_bytes);
  }
  return parts;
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
