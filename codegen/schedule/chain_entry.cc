#include "codegen/schedule/chain_entry.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "runtime/plan/chain_table.h"

namespace foldc {
namespace {

using runtime::Argument;
using Memory = std::pair<Argument::Kind, uint32_t>;

bool IsMemory(const LinkBody::Parameter& parameter) {
  return absl::StartsWith(parameter.type, "global");
}

template <typename Item>
uint32_t PlaceIn(std::vector<Item>& list, const Item& item) {
  auto place = std::ranges::find(list, item);
  if (place == list.end()) place = list.insert(place, item);
  return static_cast<uint32_t>(place - list.begin());
}

class ChainWriter {
 public:
  ChainWriter(const Pipeline& pipeline, absl::Span<const Launch> launches,
              const Addresses& addresses, SizeTable& sizes, runtime::Chain& chain)
      : chain_(chain) {
    for (const runtime::Chain::Link& link : chain.links) {
      const Launch& launch = launches[link.step];
      bodies_.push_back(WriteLink(pipeline, launch, addresses, sizes, entry_.functions));
      launches_.push_back(&launch);
      for (const Task* task : launch.Tasks()) {
        entry_.local_memory_bytes =
            std::max<uint64_t>(entry_.local_memory_bytes, task->local_memory_bytes);
        for (const Access& access : task->accesses) {
          const Argument memory = addresses.at(access.field).memory;
          if (access.writes) written_.emplace(memory.kind, memory.value);
        }
      }
    }
  }

  Entry Write() && {
    std::vector<uint32_t> cases;
    for (size_t link = 0; link < bodies_.size(); ++link) cases.push_back(CaseOf(link));
    for (size_t link = 0; link < bodies_.size(); ++link) FillRow(link, cases[link]);
    // Rounding lets chains of more and of fewer layers share a kernel.
    chain_.table_words = RoundUp(runtime::TableWordsOf(chain_), 64);
    std::string& text = entry_.text;
    for (size_t number = 0; number < cases_.size(); ++number) {
      absl::StrAppend(&text, "INLINE void KERNEL(link", number, ")", cases_[number].function);
    }
    absl::StrAppend(&text, "typedef struct { uint words[", chain_.table_words,
                    "]; } KERNEL(Table);\nkernel __attribute__((reqd_work_group_size(",
                    chain_.group_size, ", 1, 1))) void KERNEL(entry)(\n",
                    "    const KERNEL(Table) table, global uint* counter");
    for (size_t i = 0; i < memories_.size(); ++i) {
      // The compiler may take `const restrict` memory for unchanging.
      const bool changes = written_.contains(memories_[i]);
      absl::StrAppend(&text, ",\n    global ", changes ? "uchar*" : "const uchar* restrict",
                      " memory", i);
      chain_.memories.push_back({memories_[i].first, memories_[i].second});
    }
    absl::StrAppend(&text, ") {\n  DECLARE_SCRATCH(",
                    std::max<uint64_t>(entry_.local_memory_bytes, 16), ", ", chain_.group_size,
                    ");\n  BEGIN_CHAIN();\n  switch (WORD_OF_LINK(0)) {\n");
    for (size_t number = 0; number < cases_.size(); ++number) AddCase(number);
    absl::StrAppend(&text, "  }\n  END_CHAIN();\n}\n");
    return std::move(entry_);
  }

 private:
  // Links with one text.
  struct Case {
    size_t link;  // The first.
    std::string function;
    // For each parameter, the kernel's memories that they give it.
    std::vector<std::vector<uint32_t>> memories;
  };

  uint32_t MemoryFor(const LinkBody::Parameter& parameter) {
    return PlaceIn(memories_, {parameter.argument.kind, parameter.argument.value});
  }

  uint32_t CaseOf(size_t link) {
    const LinkBody& body = bodies_[link];
    std::string function = "(";
    for (const auto& parameter : body.parameters) {
      absl::StrAppend(&function, parameter.type, " ", parameter.name, ", ");
    }
    absl::StrAppend(&function, "/* ", launches_[link]->GroupSize(),
                    " work-items */ uint group, uint item, local uint4* scratch) {\n", body.text,
                    "}\n");
    auto found = std::ranges::find(cases_, function, &Case::function);
    if (found == cases_.end()) {
      found = cases_.insert(found, {link, std::move(function)});
      found->memories.resize(body.parameters.size());
    }
    for (size_t i = 0; i < body.parameters.size(); ++i) {
      if (IsMemory(body.parameters[i])) PlaceIn(found->memories[i], MemoryFor(body.parameters[i]));
    }
    return static_cast<uint32_t>(found - cases_.begin());
  }

  void FillRow(size_t link, uint32_t number) {
    std::vector<Argument>& words = chain_.links[link].words = {{.value = number}};
    const std::vector<LinkBody::Parameter>& parameters = bodies_[link].parameters;
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (!IsMemory(parameters[i])) {
        words.push_back(parameters[i].argument);
      } else if (cases_[number].memories[i].size() > 1) {
        words.push_back({.value = MemoryFor(parameters[i])});
      }
    }
  }

  void AddCase(size_t number) {
    const Case& own = cases_[number];
    std::string& text = entry_.text;
    absl::StrAppend(&text, "    case ", number,
                    ":\n      AWAIT_EARLIER_LINKS();\n      KERNEL(link", number, ")(");
    int words = 0;
    for (const std::vector<uint32_t>& memories : own.memories) {
      const std::string word =
          memories.size() == 1 ? "" : absl::StrCat("WORD_OF_LINK(", ++words, ")");
      for (size_t i = 0; i + 1 < memories.size(); ++i) {
        absl::StrAppend(&text, word, " == ", memories[i], " ? memory", memories[i], " : ");
      }
      absl::StrAppend(&text, memories.empty() ? word : absl::StrCat("memory", memories.back()),
                      ", ");
    }
    const Launch& launch = *launches_[own.link];
    absl::StrAppend(
        &text, launch.TakesAnyGroupSize() ? absl::StrCat("item / ", launch.GroupSize()) : "group",
        ", item, scratch);\n      break;\n");
  }

  runtime::Chain& chain_;
  Entry entry_{.is_chain = true};
  std::vector<const Launch*> launches_;  // Of each link.
  std::vector<LinkBody> bodies_;
  std::set<Memory> written_;
  std::vector<Memory> memories_;
  std::vector<Case> cases_;
};

}  // namespace

Entry WriteChainEntry(const Pipeline& pipeline, absl::Span<const Launch> launches,
                      const Addresses& addresses, SizeTable& sizes, runtime::Chain& chain) {
  return ChainWriter(pipeline, launches, addresses, sizes, chain).Write();
}

}  // namespace foldc
