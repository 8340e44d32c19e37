#include "codegen/select/writer.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "codegen/ir/seed.h"
#include "codegen/ir/value.h"
#include "codegen/print/body.h"
#include "codegen/print/memory_access.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

Expr ReadOf(const Field& field, Expr load) {
  const Expr inside = InBounds(load->operands, field.shape);
  if (inside == 0) return Zero(load->type);
  if (!field.is_image) {
    return ExprArena::Intern({.kind = ExprKind::kRead,
                              .type = load->type,
                              .number = load->number,
                              .operands = {AddressOf(field, load->operands), inside}});
  }
  const TexelIndex at = TexelIndexOf(field, load->operands);
  const Expr texel = ExprArena::Intern({.kind = ExprKind::kTexel,
                                        .type = load->type,
                                        .number = load->number,
                                        .operands = {at.x, at.y}});
  const Expr element = at.channel->is_constant()
                           ? Formula(load->type, absl::StrCat("$0.s", at.channel->number), {texel})
                           : Formula(load->type, "channel_of($0, $1)", {texel, at.channel});
  return Select(inside, element, Zero(load->type));
}

std::string PointerType(const Field& field, bool written) {
  return absl::StrCat("global ", written ? "" : "const ", VectorType(field, 1), "*");
}

}  // namespace

std::vector<Assignment> AssignEach(std::string_view target, ExprSpan values) {
  std::vector<Assignment> assignments;
  for (const Expr value : values) {
    assignments.push_back({absl::StrCat(target, "[", assignments.size(), "]"), value});
  }
  return assignments;
}

void KernelWriter::Define(std::string_view name, std::string_view value) {
  absl::StrAppend(&defines_, "#define ", name, " ", value, "\n");
}

int KernelWriter::SlotOf(FieldId field) {
  auto slot = std::ranges::find(task_.accesses, field, &Access::field);
  if (slot == task_.accesses.end()) slot = task_.accesses.insert(slot, {.field = field});
  return static_cast<int>(slot - task_.accesses.begin());
}

std::string KernelWriter::NameOf(const SizeUse& use) {
  auto place = std::ranges::find(task_.sizes, use);
  if (place == task_.sizes.end()) place = task_.sizes.insert(place, use);
  return absl::StrCat("size", place - task_.sizes.begin());
}

int64_t KernelWriter::StartOf(FieldId field, int64_t offered) {
  const int slot = SlotOf(field);
  if (started_.insert(field).second) task_.accesses[slot].start = std::max<int64_t>(offered, 0);
  return task_.accesses[slot].start;
}

Substitution KernelWriter::Addressing() const {
  Substitution addressing;
  addressing.OnLoad([this](Expr load) { return ReadOf(selection_.pipeline.FieldOf(load), load); });
  return addressing;
}

void KernelWriter::Write(std::string_view name, std::string_view parameters,
                         std::vector<Assignment> assignments, std::vector<Store> stores) {
  Substitution addressing = Addressing();
  Exprs roots;
  for (Assignment& assignment : assignments) {
    roots.push_back(assignment.value = addressing(assignment.value));
  }
  for (Store& store : stores) {
    store.index = addressing(store.index);
    store.guard = All({addressing(store.guard),
                       InBounds(store.index, selection_.pipeline.field(store.field).shape)});
    if (store.guard != 0) roots.push_back(store.value = addressing(store.value));
  }
  std::erase_if(stores, [](const Store& store) { return store.guard == 0; });

  AccessorBody body(
      selection_.pipeline, selection_.target.vector_bytes,
      [this](FieldId field) { return absl::StrCat("p", SlotOf(field)); },
      [this](FieldId field, int64_t offered) { return StartOf(field, offered); },
      [this](const SizeUse& use) { return NameOf(use); });
  body.Compute(roots);
  task_.takes_seed |= std::ranges::count(Subexpressions(roots), CallSeed()) > 0;
  for (const auto& [target, value] : assignments) {
    body.AddLine(absl::StrCat(target, " = ", body.NameOf(value), ";"));
  }
  body.AddStores(stores, predicates_stores_);
  for (const Store& store : stores) task_.accesses[SlotOf(store.field)].writes = true;
  task_.needs_double |= body.uses_double();
  absl::StrAppend(&accessors_, "INLINE void NAME(", name, ")(", parameters, ") {\n", body.text(),
                  "}\n");
}

std::optional<Run> KernelWriter::FindRun(ExprSpan lanes) const {
  const Exprs reads = Addressing()(lanes);
  const Expr first = reads[0];
  for (int lane = 0; lane < std::ssize(reads); ++lane) {
    const Expr read = reads[lane];
    if (read->kind != ExprKind::kRead || read->number != first->number ||
        read->operands != Exprs{first->operands[0] + lane, first->operands[1]}) {
      return std::nullopt;
    }
  }
  const int width = static_cast<int>(lanes.size());
  const Field& field = selection_.pipeline.FieldOf(first);
  if (RunWidth(field, first->operands[0], width, width * field.element_bytes()) != width) {
    return std::nullopt;
  }
  return Run{.field = IdOf(first), .address = first->operands[0], .guard = first->operands[1]};
}

std::string KernelWriter::AddressOfBytes(FieldId id, bool written) {
  const int slot = SlotOf(id);
  task_.accesses[slot].writes |= written;
  const bool has_offset = selection_.pipeline.field(id).has_offset();
  return absl::StrCat("memory", slot, has_offset ? absl::StrCat(" + offset", slot) : "");
}

std::string KernelWriter::PointerTo(FieldId id) {
  const Field& field = selection_.pipeline.field(id);
  std::string bytes = AddressOfBytes(id, false);
  if (field.is_image) return bytes;
  return absl::StrCat("((", PointerType(field, task_.accesses[SlotOf(id)].writes), ")(", bytes,
                      "))");
}

int KernelWriter::ImagesBefore(int slot) const {
  return static_cast<int>(std::count_if(
      task_.accesses.begin(), task_.accesses.begin() + slot,
      [&](const Access& access) { return selection_.pipeline.field(access.field).is_image; }));
}

std::string KernelWriter::ParameterType(int slot, bool is_typed) const {
  const Access& access = task_.accesses[slot];
  const Field& field = selection_.pipeline.field(access.field);
  if (field.is_image) return ImageMacro(ImagesBefore(slot), MemoryType(field, access.writes));
  return is_typed ? PointerType(field, access.writes) : MemoryType(field, access.writes);
}

void KernelWriter::DefineTexelAccess(int slot) {
  const auto [id, writes, start] = task_.accesses[slot];
  const Field& field = selection_.pipeline.field(id);
  const auto [width, height] = ImageSizeOf(field);
  const std::string_view rest = writes ? "x, y, texel" : "x, y";
  Define(absl::StrCat("TEXEL_p", slot, "(", rest, ")"),
         absl::StrCat(ImageMacro(ImagesBefore(slot), writes ? "WRITE" : "READ"), "(p", slot, ", ",
                      width, ", ", height, ", ", HoldsHalves(field) ? 1 : 0, ", ", rest, ")"));
}

void KernelWriter::DefineAccessorArguments() {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const auto [id, written, start] : task_.accesses) {
    const Field& field = selection_.pipeline.field(id);
    const int slot = static_cast<int>(parameters.size());
    parameters.push_back(absl::StrCat(ParameterType(slot, true), " p", slot));
    if (field.is_image) DefineTexelAccess(slot);
    arguments.push_back(PointerTo(id) +
                        (start == 0 ? "" : absl::StrCat(" + start", arguments.size())));
    task_.needs_double |= field.dtype == DType::kFloat64;
  }
  for (const SizeUse& use : task_.sizes) {
    parameters.push_back("const int " + NameOf(use));
    arguments.push_back(NameOf(use));
  }
  if (task_.takes_seed) {
    parameters.push_back(absl::StrCat("const ulong ", kSeedName));
    arguments.emplace_back(kSeedName);
  }
  Define("PARAMS", absl::StrJoin(parameters, ", "));
  Define("ARGS", absl::StrJoin(arguments, ", "));
}

void KernelWriter::Finish(std::string family, std::string template_file) {
  std::vector<std::string> parameters;
  for (int slot = 0; slot < std::ssize(task_.accesses); ++slot) {
    const auto [id, written, start] = task_.accesses[slot];
    const Field& field = selection_.pipeline.field(id);
    parameters.push_back(absl::StrCat(ParameterType(slot, false), " memory", slot));
    if (field.has_offset()) parameters.push_back(absl::StrCat("uint offset", slot));
    if (start != 0) parameters.push_back(absl::StrCat("uint start", slot));
  }
  for (const SizeUse& use : task_.sizes) parameters.push_back("const int " + NameOf(use));
  if (task_.takes_seed) parameters.push_back(absl::StrCat("const ulong ", kSeedName));
  Define("TASK_PARAMS", absl::StrJoin(parameters, ", "));
  if (!accessors_.empty()) DefineAccessorArguments();
  task_.family = std::move(family);
  task_.template_file = std::move(template_file);
  task_.instance = defines_ + accessors_;
}

}  // namespace foldc
