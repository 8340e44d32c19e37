#include "codegen/schedule/chain_entry.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "codegen/schedule/chains.h"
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

constexpr std::string_view kPrefetched = "prefetched";

// Adds the memory, offset and bytes of a GEMM's weights as the last parameters, if they are large.
void AddPrefetch(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses,
                 LinkBody& body) {
  constexpr int64_t kLeastBytes = 256 << 10;
  const Task& task = *launch.Tasks()[0];
  if (launch.Tasks().size() > 1 || !pipeline.stage(task.stage).Is<Contraction>()) return;
  const auto weights = std::ranges::find_if(task.accesses, [&](const Access& access) {
    const Field& field = pipeline.field(access.field);
    return !field.packs.empty() && field.bytes().Fixed() >= kLeastBytes;
  });
  if (weights == task.accesses.end()) return;
  const Address& address = addresses.at(weights->field);
  const Argument bytes{.value =
                           static_cast<uint32_t>(pipeline.field(weights->field).bytes().Fixed())};
  body.parameters.insert(
      body.parameters.end(),
      {{"global const uchar*", absl::StrCat(kPrefetched, "_memory"), address.memory},
       {"uint", absl::StrCat(kPrefetched, "_offset"), address.offset},
       {"uint", absl::StrCat(kPrefetched, "_bytes"), bytes}});
}

class ChainWriter {
 public:
  ChainWriter(const Selection& selection, absl::Span<const Launch> launches,
              const Addresses& addresses, SizeTable& sizes, runtime::Chain& chain)
      : chain_(chain), target_(selection.target) {
    const Pipeline& pipeline = selection.pipeline;
    // So that no compute unit takes two work-groups while another has none.
    entry_.local_memory_bytes = RoundUp(target_.local_memory_bytes / 2, 1024) + 1024;
    for (const runtime::Chain::Link& link : chain.links) {
      const Launch& launch = launches[link.step];
      bodies_.push_back(WriteLink(pipeline, launch, addresses, sizes, entry_.functions));
      launches_.push_back(&launch);
      AddPrefetch(pipeline, launch, addresses, bodies_.back());
      const LinkParts parts = PartsOf(launch, chain.group_size, target_);
      entry_.local_memory_bytes =
          std::max<uint64_t>(entry_.local_memory_bytes, parts.at_once * parts.local_memory_bytes);
      for (const Task* task : launch.Tasks()) {
        for (const Access& access : task->accesses) {
          const Argument memory = addresses.at(access.field).memory;
          if (access.writes) written_.emplace(memory.kind, memory.value);
        }
      }
    }
  }

  Entry Write() && {
    std::vector<uint32_t> cases;
    cases.reserve(bodies_.size());
    for (size_t link = 0; link < bodies_.size(); ++link) cases.push_back(CaseOf(link));
    for (size_t link = 0; link < bodies_.size(); ++link) FillRow(link, cases[link]);
    // Rounding lets chains of more and of fewer layers share a kernel.
    chain_.table_words = RoundUp(runtime::TableWordsOf(chain_), 64);
    std::string& text = entry_.text;
    for (size_t number = 0; number < cases_.size(); ++number) {
      absl::StrAppend(&text, AsPartOfChain(launches_[cases_[number].link]->GroupSize()),
                      "INLINE void KERNEL(link", number, ")", cases_[number].function,
                      "#undef get_local_id\n#undef barrier\n");
    }
    absl::StrAppend(&text, "typedef struct { uint words[", chain_.table_words,
                    "]; } KERNEL(Table);\nkernel __attribute__((reqd_work_group_size(",
                    chain_.group_size, ", 1, 1))) void KERNEL(entry)(\n",
                    "    const KERNEL(Table) table, global uint* counters");
    for (size_t i = 0; i < memories_.size(); ++i) {
      // The compiler may take `const restrict` memory for unchanging.
      const bool changes = written_.contains(memories_[i]);
      absl::StrAppend(&text, ",\n    global ", changes ? "uchar*" : "const uchar* restrict",
                      " memory", i);
      chain_.memories.push_back({memories_[i].first, memories_[i].second});
    }
    absl::StrAppend(&text, ") {\n  DECLARE_SCRATCH(", entry_.local_memory_bytes, ", ",
                    chain_.group_size, ");\n  BEGIN_TURNS()\n  switch (WORD_OF_LINK(0)) {\n");
    for (size_t number = 0; number < cases_.size(); ++number) AddCase(number);
    absl::StrAppend(&text, "  }\n  END_TURNS()\n}\n");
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

  std::vector<std::string> ArgumentsOf(const Case& own) const {
    std::vector<std::string> arguments;
    int words = 0;
    for (const std::vector<uint32_t>& memories : own.memories) {
      const std::string word =
          memories.size() == 1 ? "" : absl::StrCat("WORD_OF_LINK(", ++words, ")");
      std::string& text = arguments.emplace_back();
      for (size_t i = 0; i + 1 < memories.size(); ++i) {
        absl::StrAppend(&text, word, " == ", memories[i], " ? memory", memories[i], " : ");
      }
      text += memories.empty() ? word : absl::StrCat("memory", memories.back());
    }
    return arguments;
  }

  void AddCase(size_t number) {
    const Case& own = cases_[number];
    const Launch& launch = *launches_[own.link];
    const std::vector<std::string> arguments = ArgumentsOf(own);
    const auto [at_once, bytes] = PartsOf(launch, chain_.group_size, target_);
    const int64_t size = launch.GroupSize();
    const bool cooperates = !launch.TakesAnyGroupSize();
    std::string& text = entry_.text;
    absl::StrAppend(&text, "    case ", number, ":\n");
    if (absl::StartsWith(bodies_[own.link].parameters.back().name, kPrefetched)) {
      absl::StrAppend(&text, "      PREFETCH(",
                      absl::StrJoin(absl::MakeSpan(arguments).last(3), ", "), ")\n");
    }
    absl::StrAppend(&text, "      AWAIT_EARLIER_LINKS();\n      ",
                    cooperates ? "EACH_COOPERATING_GROUP(" : "EACH_GROUP(", size, ", ", at_once,
                    ") {\n        KERNEL(link", number, ")(", absl::StrJoin(arguments, ", "),
                    ", group, ", cooperates ? "COOPERATING_ITEM(" : "ITEM_OF_GROUP(", size,
                    "), scratch + part * ", bytes / 16, ");\n",
                    bytes > 0 ? absl::StrCat("        barrier_of_part(", size, ");\n") : "",
                    "      }\n      break;\n");
  }

  runtime::Chain& chain_;
  const Target& target_;
  Entry entry_{.is_chain = true};
  std::vector<const Launch*> launches_;  // Of each link.
  std::vector<LinkBody> bodies_;
  std::set<Memory> written_;
  std::vector<Memory> memories_;
  std::vector<Case> cases_;
};

}  // namespace

Entry WriteChainEntry(const Selection& selection, absl::Span<const Launch> launches,
                      const Addresses& addresses, SizeTable& sizes, runtime::Chain& chain) {
  return ChainWriter(selection, launches, addresses, sizes, chain).Write();
}

}  // namespace foldc
