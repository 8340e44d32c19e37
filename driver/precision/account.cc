#include "driver/precision/account.h"

#include <algorithm>

#include "compiler/base/status.h"
#include "driver/common/table.h"

namespace foldc {
namespace {

constexpr size_t kListedReasons = 12;

struct Row {
  const Fp32Cause* first = nullptr;
  size_t values = 0;
  int products = 0;
  int nodes = 0;
};

std::string PlaceOf(const Row& row, const Model& loaded) {
  const Fp32Cause& cause = *row.first;
  const Origin origin =
      cause.origins.empty() ? Origin{.op = cause.op} : loaded.origins[cause.origins[0]];
  const std::string op = Quoted(origin.op);
  return absl::StrCat(op.substr(1, op.size() - 2), " ", Quoted(origin.name),
                      row.nodes > 1 ? absl::StrCat(" and ", row.nodes - 1, " more") : "");
}

}  // namespace

std::string AccountText(const PrecisionAccount& account, const Model& loaded) {
  const int all = account.half_values + account.kept_values;
  if (all == 0) return "";
  std::string heading =
      absl::StrCat("fp16: ", account.kept_values, " of ", all, " float values stay fp32\n");
  if (account.causes.empty()) return heading;
  std::vector<Row> rows;
  absl::flat_hash_map<std::string_view, size_t> places;
  for (const Fp32Cause& cause : account.causes) {
    const auto [place, is_new] = places.try_emplace(cause.why, rows.size());
    if (is_new) rows.push_back({.first = &cause});
    Row& row = rows[place->second];
    row.values += cause.values.size();
    row.products += cause.products;
    ++row.nodes;
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Row& row) { return std::pair(row.products, row.values); });
  std::vector<TableRow> table{{"values", "products", "because of", "at"}};
  for (const Row& row : absl::MakeConstSpan(rows).subspan(0, kListedReasons)) {
    table.push_back({absl::StrCat(row.values), absl::StrCat(row.products), row.first->why,
                     PlaceOf(row, loaded)});
  }
  return absl::StrCat(heading, TableText(table, "rrll"),
                      rows.size() > kListedReasons
                          ? absl::StrCat("and ", rows.size() - kListedReasons,
                                         " more reasons, which --report lists\n")
                          : "");
}

}  // namespace foldc
