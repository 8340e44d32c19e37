// A concat of many parts: one kernel that finds each element's part in a table.
#include <algorithm>
#include <numeric>

#include "absl/strings/str_join.h"
#include "codegen/select/launch.h"
#include "codegen/select/tiling.h"

namespace foldc {
namespace {

// A pointer and an offset, as the strictest driver pads them.
constexpr int64_t kBytesPerPart = 16;

std::string_view UnitType(int64_t bytes) {
  constexpr std::array<std::string_view, 5> kTypes = {"uchar", "ushort", "uint", "uint2", "uint4"};
  return kTypes[std::countr_zero(static_cast<uint64_t>(bytes))];
}

bool HasOwnMemory(const Field& field) { return !field.is_temporary() && !field.is_constant(); }

class ConcatSelector {
 public:
  ConcatSelector(const Stage& stage, const Selection& selection)
      : stage_(stage), selection_(selection), pipeline_(selection.pipeline) {
    const Shape& shape = pipeline_.field(stage.stores[0].field).shape;
    rows_ = Count(IntSpan(shape).first(stage.concat_axis));
    for (const FieldId part : stage.parts) unit_ = PowerOfTwoDividing(RowBytes(part), unit_);
  }

  std::vector<Launch> Run() {
    std::vector<Launch> launches;
    int64_t first_column = 0;
    const absl::Span<const FieldId> parts = stage_.parts;
    for (size_t begin = 0; begin < parts.size();) {
      std::vector<FieldId> sources;
      std::vector<int32_t> table;
      int64_t column = 0;
      int64_t bytes = 2 * kBytesPerPart;  // The result and the table.
      for (; begin < parts.size(); ++begin) {
        const auto source = std::ranges::find(sources, parts[begin]);
        const auto index = source - sources.begin();
        if (source == sources.end()) {
          bytes += HasOwnMemory(pipeline_.field(parts[begin])) ? kBytesPerPart / 2 : kBytesPerPart;
          if (bytes > selection_.target.parameter_bytes) break;
          sources.push_back(parts[begin]);
        }
        table.insert(table.end(), {static_cast<int32_t>(column), static_cast<int32_t>(index)});
        column += RowBytes(parts[begin]) / unit_;
      }
      table.insert(table.end(), {static_cast<int32_t>(column), 0});
      launches.push_back(Copy(sources, table, first_column, column));
      first_column += column;
    }
    return launches;
  }

 private:
  int64_t RowBytes(FieldId field) const { return pipeline_.field(field).bytes() / rows_; }

  // Adds a field's parameters, and returns its address in the kernel.
  std::string Pass(FieldId id, std::string_view qualifier, std::vector<std::string>& parameters,
                   Launch& launch) const {
    std::string name = absl::StrCat("memory", launch.arguments.size());
    parameters.push_back(absl::StrCat("global ", qualifier, "uchar* ", name));
    launch.arguments.push_back({.kind = FieldArgument::Kind::kMemory, .field = id});
    if (HasOwnMemory(pipeline_.field(id))) return name;
    const std::string offset = absl::StrCat("offset", launch.arguments.size());
    parameters.push_back(absl::StrCat("uint ", offset));
    launch.arguments.push_back({.kind = FieldArgument::Kind::kOffset, .field = id});
    return absl::StrCat(name, " + ", offset);
  }

  Launch Copy(absl::Span<const FieldId> sources, const std::vector<int32_t>& table,
              int64_t first_column, int64_t columns) {
    Launch launch{.family = "concat", .template_file = "concat.cl"};
    const auto define = [&](std::string_view name, const auto& value) {
      absl::StrAppend(&launch.instance, "#define ", name, " ", value, "\n");
      launch.macros.emplace_back(name);
    };
    Field entries = ConstantField(Tensor::Of<int32_t>({std::ssize(table)}, table));
    entries.inner_axis = 0;
    std::vector<std::string> parameters;
    const FieldId result = stage_.stores[0].field;
    define("RESULT", Pass(result, "", parameters, launch));
    define("TABLE", Pass(pipeline_.AddField(std::move(entries)), "const ", parameters, launch));
    std::string cases;
    for (size_t i = 0; i < sources.size(); ++i) {
      absl::StrAppend(&cases, " \\\n  SOURCE(", i, ", ",
                      Pass(sources[i], "const ", parameters, launch), ")");
    }
    define("SOURCES", cases);
    define("KERNEL_PARAMS", absl::StrJoin(parameters, ", \\\n  "));
    define("UNIT", UnitType(unit_));
    define("PARTS", (table.size() / 2) - 1);
    define("ROWS", rows_);
    define("COLUMNS", columns);
    define("FIRST_COLUMN", first_column);
    define("RESULT_COLUMNS", RowBytes(result) / unit_);
    const int64_t group = selection_.is_cpu() ? 32 : 128;
    SetGrid(launch, CeilDiv(rows_ * columns, group), group);
    return launch;
  }

  const Stage& stage_;
  const Selection& selection_;
  Pipeline& pipeline_;
  int64_t rows_ = 1;
  int64_t unit_ = 16;  // Bytes: the widest vector that keeps every row of every part aligned.
};

}  // namespace

std::vector<Launch> SelectConcat(const Stage& stage, const Selection& selection) {
  return ConcatSelector(stage, selection).Run();
}

}  // namespace foldc
