#include "codegen/schedule/entry.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "codegen/print/memory_access.h"

namespace foldc {
namespace {

using runtime::Argument;
using Memory = std::pair<Argument::Kind, uint32_t>;

class EntryWriter {
 public:
  EntryWriter(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses,
              SizeTable& sizes)
      : pipeline_(pipeline),
        launch_(launch),
        addresses_(addresses),
        sizes_(sizes),
        size_(launch.GroupSize()) {
    for (const Strand& strand : launch.strands) {
      for (const Task& task : strand.tasks) {
        for (const Access& access : task.accesses) {
          if (strand.in_one_group && access.writes) rewritten_.insert(MemoryOf(access.field));
        }
      }
    }
  }

  Entry Write() && {
    std::vector<std::string> parameters;
    WriteBody();
    for (const auto& [type, name, argument] : parameters_) {
      parameters.push_back(absl::StrCat(type, " ", name));
      entry_.arguments.push_back(argument);
    }
    std::string& text = entry_.text = "kernel ";
    if (HasBarriers())
      absl::StrAppend(&text, "__attribute__((reqd_work_group_size(", size_, ", 1, 1))) ");
    absl::StrAppend(&text, "void KERNEL(entry)(\n    ", absl::StrJoin(parameters, ",\n    "),
                    ") {\n");
    if (entry_.local_memory_bytes > 0) {
      absl::StrAppend(&text, "  DECLARE_SCRATCH(", entry_.local_memory_bytes, ", ", size_, ");\n");
    }
    absl::StrAppend(&text, body_, "}\n");
    return std::move(entry_);
  }

  LinkBody WriteLink(std::vector<const Task*>& functions) && {
    group_ = "group";
    item_ = "item";
    entry_.functions = std::move(functions);
    WriteBody();
    functions = std::move(entry_.functions);
    return {std::move(parameters_), std::move(body_)};
  }

 private:
  bool HasBarriers() const {
    return !rewritten_.empty() || std::ranges::any_of(launch_.Tasks(), &Task::cooperates);
  }

  void WriteBody() {
    Dim groups = 0;
    if (launch_.live) SkipSpareGroups(*launch_.live);
    for (const Strand& strand : launch_.strands) {
      const Dim first = groups;
      groups = groups + (strand.in_one_group ? 1 : CeilDiv(strand.tasks[0].items, size_));
      const bool is_last = &strand == &launch_.strands.back();
      if (launch_.HasLoop()) {
        AddLoop(strand, first);
        continue;
      }
      if (!is_last) Open(absl::StrCat("if (", group_, " < ", Text({groups}), ")"));
      if (strand.in_one_group) {
        AddInTurn(strand);
      } else {
        AddSpread(strand.tasks[0], first);
      }
      // Without this, PoCL lets the first work-item's last test decide for all.
      if (launch_.strands.size() > 1 && HasBarriers()) Barrier("LOCAL");
      if (is_last) continue;
      Line("return;");
      Close();
    }
    entry_.group_size = size_;
    if (launch_.live) entry_.live_sizes[0] = {groups};
    entry_.items = (launch_.live ? launch_.live->sizes->Bound(groups) : groups) * size_;
  }

  void Line(std::string_view text) {
    absl::StrAppend(&body_, std::string(2 * depth_, ' '), text, "\n");
  }

  void Open(std::string_view head) {
    Line(absl::StrCat(head, " {"));
    ++depth_;
  }

  void Close() {
    --depth_;
    Line("}");
  }

  void Barrier(std::string_view fence) {
    if (size_ > 1) Line(absl::StrCat("barrier(CLK_", fence, "_MEM_FENCE);"));
  }

  void SkipSpareGroups(const LiveTable& live) {
    const std::string memory = MemoryParameter({.field = live.table});
    const std::string offset = Parameter("uint", "offset", addresses_.at(live.table).offset);
    const std::string start =
        Parameter("uint", "start", {.value = static_cast<uint32_t>(live.start)});
    Line(absl::StrCat("global const int* live = (global const int*)(", memory, " + ", offset,
                      ") + ", start, ";"));
    Line("if (get_group_id(0) >= (uint)live[0]) return;");
    entry_.live_sizes.emplace_back();
  }

  void AddSpread(const Task& task, const Dim& first_group) {
    std::string number = task.cooperates ? group_ : item_;
    if (!first_group.Is(0))
      absl::StrAppend(&number, " - ", Text({first_group * (task.cooperates ? 1 : size_)}));
    Call(task, number);
  }

  // Other work-groups take no trips, since PoCL miscompiles a branch around a loop with barriers.
  void AddLoop(const Strand& strand, const Dim& group) {
    Open(absl::StrCat("ROLLED for (uint trip = 0; trip < (", group_, " == ", Text({group}), " ? ",
                      Text({strand.trips}), " : 0); ++trip)"));
    AddInTurn(strand);
    Barrier("GLOBAL");
    Close();
  }

  void AddInTurn(const Strand& strand) {
    Footprint unfenced;
    for (const Task& task : strand.tasks) {
      if (unfenced.Conflicts(FootprintOf(pipeline_, {&task}))) {
        Barrier("GLOBAL");
        unfenced = {};
      }
      unfenced.Add(pipeline_, task);
      AddWhole(task);
    }
  }

  void AddWhole(const Task& task) {
    const std::string_view first = task.cooperates ? "0" : "get_local_id(0)";
    const bool takes_rounds = !IsAtLeast(size_, task.items) || !task.items.is_number();
    if (takes_rounds) {
      Open(absl::StrCat(task.cooperates ? "ROLLED " : "", "for (uint i = ", first, "; i < ",
                        Text({task.cooperates ? task.items.FloorDividedBy(size_) : task.items}),
                        "; i += ", task.cooperates ? 1 : size_, ")"));
    }
    Call(task, takes_rounds ? "i" : first);
    if (task.local_memory_bytes > 0) Barrier("LOCAL");
    if (takes_rounds) Close();
  }

  void Call(const Task& task, std::string_view number) {
    std::vector<std::string> arguments;
    for (const Access& access : task.accesses) {
      arguments.push_back(MemoryParameter(access));
      if (pipeline_.field(access.field).has_offset()) {
        std::string& offset = offsets_[access.field];
        if (offset.empty())
          offset = Parameter("uint", "offset", addresses_.at(access.field).offset);
        arguments.push_back(offset);
      }
      if (access.start == 0) continue;
      arguments.push_back(
          Parameter("uint", "start", {.value = static_cast<uint32_t>(access.start)}));
    }
    for (const SizeUse& use : task.sizes) arguments.push_back(Text(use));
    if (task.takes_seed) {
      if (seed_.empty()) seed_ = Parameter("ulong", "seed", {.kind = Argument::Kind::kSeed});
      arguments.push_back(seed_);
    }
    arguments.emplace_back(number);
    if (task.cooperates) arguments.emplace_back(task.local_memory_bytes > 0 ? "scratch" : "0");
    entry_.local_memory_bytes =
        std::max<uint64_t>(entry_.local_memory_bytes, task.local_memory_bytes);
    std::vector<const Task*>& functions = entry_.functions;
    const auto index =
        std::ranges::find(functions, task.instance, &Task::instance) - functions.begin();
    if (index == std::ssize(functions)) functions.push_back(&task);
    Line(absl::StrCat("KERNEL(t", index, "_task)(", absl::StrJoin(arguments, ", "), ");"));
  }

  Memory MemoryOf(FieldId field) const {
    const Argument memory = addresses_.at(field).memory;
    return {memory.kind, memory.value};
  }

  std::string Parameter(std::string_view type, std::string_view prefix, Argument argument) {
    parameters_.push_back({std::string(type), absl::StrCat(prefix, parameters_.size()), argument});
    return parameters_.back().name;
  }

  std::string Text(const SizeUse& use) {
    if (use.size.is_number()) return use.size.ToString();
    if (launch_.live && launch_.live->sizes->Decide(use.size)) {
      std::vector<SizeUse>& uses = entry_.live_sizes;
      const auto place = std::ranges::find(uses, use) - uses.begin();
      if (place == std::ssize(uses)) uses.push_back(use);
      return absl::StrCat("live[", place, "]");
    }
    const Argument argument = sizes_.ArgumentFor(use);
    std::string& name = size_names_[argument.value];
    if (name.empty()) name = Parameter("int", "size", argument);
    return name;
  }

  // Fields in one buffer share a parameter: NVIDIA's driver takes 0.5 us a launch for each.
  std::string MemoryParameter(const Access& access) {
    const Field& field = pipeline_.field(access.field);
    const Memory memory = MemoryOf(access.field);
    const bool is_rewritten = rewritten_.contains(memory);
    std::string type = MemoryType(field, access.writes || is_rewritten);
    // A kernel with images has one task, which numbers them alike.
    if (field.is_image) type = ImageMacro(images_++, type);
    // Fields that are live together never overlap, which is all that `restrict` promises.
    if (!field.is_image && !is_rewritten) type += " restrict";
    std::string& name = memories_[{memory, type}];
    if (name.empty()) name = Parameter(type, "memory", {memory.first, memory.second});
    return name;
  }

  const Pipeline& pipeline_;
  const Launch& launch_;
  const Addresses& addresses_;
  SizeTable& sizes_;
  int64_t size_;                // Of a work-group.
  std::set<Memory> rewritten_;  // Where the kernel may read what it wrote itself.
  Entry entry_;
  std::string group_ = "get_group_id(0)";
  std::string item_ = "get_global_id(0)";
  std::vector<LinkBody::Parameter> parameters_;
  std::map<std::pair<Memory, std::string>, std::string> memories_;
  std::map<FieldId, std::string> offsets_;
  std::map<uint32_t, std::string> size_names_;
  std::string seed_;  // The name of that parameter, once there is one.
  std::string body_;
  size_t depth_ = 1;
  int images_ = 0;
};

}  // namespace

LinkBody WriteLink(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses,
                   SizeTable& sizes, std::vector<const Task*>& functions) {
  return EntryWriter(pipeline, launch, addresses, sizes).WriteLink(functions);
}

std::string AsPartOfChain(int64_t size) {
  return absl::StrCat("#define get_local_id(axis) (item_of_chain() % ", size,
                      ")\n#define barrier(fence) barrier_of_part(", size, ")\n");
}

Entry WriteEntry(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses,
                 SizeTable& sizes) {
  return EntryWriter(pipeline, launch, addresses, sizes).Write();
}

}  // namespace foldc
