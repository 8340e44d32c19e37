#include "codegen/emit/plan_tables.h"

#include "absl/container/flat_hash_map.h"
#include "runtime/plan/codec.h"

namespace foldc {
namespace {

class PlanWriter {
 public:
  explicit PlanWriter(PlanTables& tables) : tables_(tables) {}

  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (Write(fields), ...);
  }

 private:
  void Write(const std::string& text) {
    const auto [entry, is_new] = indexes_.try_emplace(text, std::ssize(tables_.strings));
    if (is_new) tables_.strings.emplace_back(text);
    Write(entry->second);
  }

  template <typename Item>
  void Write(const std::vector<Item>& list) {
    Write(list.size());
    for (const Item& item : list) Write(item);
  }

  template <typename Field>
  void Write(const Field& field) {
    if constexpr (std::is_class_v<Field>) {
      runtime::ForEachField(field, *this);
    } else {
      tables_.numbers.push_back(static_cast<int64_t>(field));
    }
  }

  PlanTables& tables_;
  absl::flat_hash_map<std::string_view, int64_t> indexes_;
};

}  // namespace

PlanTables TablesOf(const runtime::Plan& plan) {
  PlanTables tables;
  PlanWriter writer(tables);
  writer(plan);
  return tables;
}

}  // namespace foldc
