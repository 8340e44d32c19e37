// What the host tells a chain's kernel: see codegen/kernels/chain.cl.
#ifndef FOLDC_RUNTIME_PLAN_CHAIN_TABLE_H_
#define FOLDC_RUNTIME_PLAN_CHAIN_TABLE_H_

#include <algorithm>
#include <cstddef>
#include <vector>

#include "runtime/plan/plan.h"

namespace foldc::runtime {

// The table begins with the number of links, the turns of one trip and those of all. Then each link
// has its first turn and the place of its row. A row has the work-groups of a turn, those of the
// link, and the link's words.
inline constexpr size_t kChainHeadWords = 3;
inline constexpr size_t kChainLinkWords = 4;
// Word 0 counts the turns that are drawn, and word 64 those that are done.
inline constexpr size_t kChainCounterBytes = 512;

inline size_t TableWordsOf(const Chain& chain) {
  size_t words = kChainHeadWords;
  for (const Chain::Link& link : chain.links) words += kChainLinkWords + link.words.size();
  return words;
}

// Fills `table` for this call on a device of so many compute units, and returns the work-groups to
// launch: 0 if the chain does not apply.
template <typename NumberOf>
uint64_t FillChainTable(const Chain& chain, const std::vector<Step>& steps, uint64_t units,
                        const NumberOf& number_of, std::vector<uint32_t>& table) {
  table.resize(chain.table_words);
  uint64_t all_groups = 0;
  uint64_t turns = 0;
  uint64_t trips = 1;
  size_t count = 0;
  size_t row = kChainHeadWords + (2 * chain.links.size());
  auto link = chain.links.begin();
  for (uint32_t index = chain.first; index < chain.end; ++index) {
    const Step& step = steps[index];
    if (step.kind == Step::Kind::kRepeat) {
      trips = static_cast<uint64_t>(std::max<int64_t>(number_of(step.arguments[0]), 1));
      break;
    }
    const int64_t items =
        step.free_global == kNoSize
            ? static_cast<int64_t>(step.global[0])
            : number_of({Argument::Kind::kSize, static_cast<uint32_t>(step.free_global)});
    const bool is_link = link != chain.links.end() && link->step == index;
    if (items > 0) {
      if (!is_link) return 0;
      const uint64_t groups = ((static_cast<uint64_t>(items) - 1) / step.local[0]) + 1;
      const uint64_t in_a_turn = ((groups - 1) / units) + 1;
      all_groups += groups;
      if (all_groups > chain.most_groups) return 0;
      table[kChainHeadWords + (2 * count)] = static_cast<uint32_t>(turns);
      table[kChainHeadWords + (2 * count++) + 1] = static_cast<uint32_t>(row);
      table[row++] = static_cast<uint32_t>(in_a_turn);
      table[row++] = static_cast<uint32_t>(groups);
      for (const Argument& word : link->words)
        table[row++] = static_cast<uint32_t>(number_of(word));
      turns += ((groups - 1) / in_a_turn) + 1;
    }
    if (is_link) ++link;
  }
  if (turns == 0 || trips > INT32_MAX / turns) return 0;
  table[0] = static_cast<uint32_t>(count);
  table[1] = static_cast<uint32_t>(turns);
  table[2] = static_cast<uint32_t>(turns * trips);
  return std::min(turns, units);
}

// Whether it applies in every call, so that its steps never run by themselves.
inline bool AlwaysApplies(const Chain& chain, const std::vector<Step>& steps, uint64_t units) {
  const auto is_fixed = [](const Step& step) {
    return step.kind == Step::Kind::kLaunch ? step.free_global == kNoSize
                                            : step.arguments[0].kind == Argument::Kind::kUint;
  };
  std::vector<uint32_t> table;
  const auto number_of = [](const Argument& argument) { return int64_t{argument.value}; };
  return std::all_of(steps.begin() + chain.first, steps.begin() + chain.end, is_fixed) &&
         FillChainTable(chain, steps, units, number_of, table) > 0;
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_CHAIN_TABLE_H_
