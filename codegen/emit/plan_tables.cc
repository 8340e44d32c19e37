#include "codegen/emit/plan_tables.h"

#include "absl/container/flat_hash_map.h"
#include "runtime/plan/codec.h"

namespace foldc {
namespace {

struct TableFormat {
  static void Walk(const auto& part, auto& each) { runtime::ForEachField(part, each); }

  void PutNumber(int64_t number) { tables.numbers.push_back(number); }

  void PutText(const std::string& text) {
    const auto [entry, is_new] = indexes.try_emplace(text, std::ssize(tables.strings));
    if (is_new) tables.strings.emplace_back(text);
    PutNumber(entry->second);
  }

  PlanTables tables;
  absl::flat_hash_map<std::string_view, int64_t> indexes;
};

}  // namespace

PlanTables TablesOf(const runtime::Plan& plan, const runtime::TuningKit* kit) {
  TableFormat format;
  runtime::FieldWriter write(format);
  write(plan);
  format.tables.kit_start = format.tables.numbers.size();
  if (kit != nullptr) write(*kit);
  return std::move(format.tables);
}

}  // namespace foldc
