// What the host tells a chain's kernel: see codegen/kernels/chain.cl.
#ifndef FOLDC_RUNTIME_PLAN_CHAIN_TABLE_H_
#define FOLDC_RUNTIME_PLAN_CHAIN_TABLE_H_

#include <algorithm>
#include <cstddef>
#include <vector>

#include "runtime/plan/plan.h"

namespace foldc::runtime {

// The table begins with the number of links, the work-groups of one trip and those of all. Then
// each link has its first work-group and the place of its row. A row begins with its group size.
inline constexpr size_t kChainHeadWords = 3;
inline constexpr size_t kChainLinkWords = 3;

inline size_t TableWordsOf(const Chain& chain) {
  size_t words = kChainHeadWords;
  for (const Chain::Link& link : chain.links) words += kChainLinkWords + link.words.size();
  return words;
}

// Fills `table` for this call, and returns its work-groups: 0 if the chain does not apply.
template <typename NumberOf>
uint64_t FillChainTable(const Chain& chain, const std::vector<Step>& steps,
                        const NumberOf& number_of, std::vector<uint32_t>& table) {
  table.resize(chain.table_words);
  uint64_t groups = 0;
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
      table[kChainHeadWords + (2 * count)] = static_cast<uint32_t>(groups);
      table[kChainHeadWords + (2 * count++) + 1] = static_cast<uint32_t>(row);
      table[row++] = link->group_size;
      for (const Argument& word : link->words)
        table[row++] = static_cast<uint32_t>(number_of(word));
      groups += (static_cast<uint64_t>(items) - 1) / link->group_size + 1;
      if (groups > chain.most_groups) return 0;
    }
    if (is_link) ++link;
  }
  if (groups == 0 || trips > INT32_MAX / groups / chain.group_size) return 0;
  table[0] = static_cast<uint32_t>(count);
  table[1] = static_cast<uint32_t>(groups);
  table[2] = static_cast<uint32_t>(groups * trips);
  return groups * trips;
}

// Whether it applies in every call, so that its steps never run by themselves.
inline bool AlwaysApplies(const Chain& chain, const std::vector<Step>& steps) {
  const auto is_fixed = [](const Step& step) {
    return step.kind == Step::Kind::kLaunch ? step.free_global == kNoSize
                                            : step.arguments[0].kind == Argument::Kind::kUint;
  };
  std::vector<uint32_t> table;
  const auto number_of = [](const Argument& argument) { return int64_t{argument.value}; };
  return std::all_of(steps.begin() + chain.first, steps.begin() + chain.end, is_fixed) &&
         FillChainTable(chain, steps, number_of, table) > 0;
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_CHAIN_TABLE_H_
