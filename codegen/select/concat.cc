// A concat of many parts: one kernel that finds each element's part in a table.
#include <algorithm>
#include <bit>

#include "codegen/select/tiling.h"
#include "codegen/select/writer.h"

namespace foldc {
namespace {

// A pointer and an offset, as the strictest driver pads them.
constexpr int64_t kBytesPerPart = 16;

std::string_view UnitType(int64_t bytes) {
  constexpr std::array<std::string_view, 5> kTypes = {"uchar", "ushort", "uint", "uint2", "uint4"};
  return kTypes[std::countr_zero(static_cast<uint64_t>(bytes))];
}

// Where `item` is in `list`, to which it is added if need be.
template <typename T>
int32_t NumberOf(T item, std::vector<T>& list) {
  const auto number = static_cast<int32_t>(std::ranges::find(list, item) - list.begin());
  if (number == std::ssize(list)) list.push_back(item);
  return number;
}

// The parts that one task copies.
struct Batch {
  std::vector<FieldId> sources;
  Exprs conversions;
  std::vector<int32_t> table;  // As concat.cl reads it.
  int64_t first_column = 0;
  int32_t columns = 0;
};

class ConcatSelector {
 public:
  ConcatSelector(const Stage& stage, Selection& selection)
      : stage_(stage),
        work_(stage.As<ConcatStage>()),
        selection_(selection),
        pipeline_(selection.pipeline) {
    rows_ = Count(DimSpan(pipeline_.field(stage.stores[0].field).shape).first(work_.axis));
    for (const FieldId part : work_.parts) unit_ = PowerOfTwoDividing(RowBytes(part), unit_);
  }

  std::vector<Task> Run() {
    std::vector<Task> tasks;
    int64_t first_column = 0;
    for (size_t part = 0; part < work_.parts.size();) {
      Batch batch{.first_column = first_column};
      part = Fill(batch, part);
      tasks.push_back(Copy(batch));
      first_column += batch.columns;
    }
    return tasks;
  }

 private:
  int64_t RowBytes(FieldId field) const {
    const Field& part = pipeline_.field(field);
    return Count(DimSpan(part.shape).subspan(work_.axis)).Fixed() * part.element_bytes();
  }

  // Adds parts from `part` on while their arguments fit a kernel. Returns the first that is left.
  size_t Fill(Batch& batch, size_t part) const {
    int64_t bytes =
        (rows_.is_number() ? 2 : 3) * kBytesPerPart;  // The result, the table and the rows.
    for (; part < work_.parts.size(); ++part) {
      const FieldId source = work_.parts[part];
      if (std::ranges::count(batch.sources, source) == 0) {
        bytes += pipeline_.field(source).has_offset() ? kBytesPerPart : kBytesPerPart / 2;
        if (bytes > selection_.target.parameter_bytes) break;
      }
      const bool converts = !work_.conversions.empty() && !work_.conversions[part].is_null();
      const int32_t conversion =
          converts ? NumberOf(work_.conversions[part], batch.conversions) : -1;
      batch.table.insert(batch.table.end(),
                         {batch.columns, NumberOf(source, batch.sources), conversion, 0});
      batch.columns += static_cast<int32_t>(RowBytes(source) / unit_);
    }
    batch.table.insert(batch.table.end(), {batch.columns, 0, 0, 0});
    return part;
  }

  Task Copy(const Batch& batch) {
    Task task;
    KernelWriter writer(selection_, task);
    Field table = ConstantField(Tensor::Of<int32_t>({std::ssize(batch.table)}, batch.table));
    table.inner_axis = 0;
    const FieldId result = stage_.stores[0].field;
    writer.Define("RESULT", writer.AddressOfBytes(result, true));
    writer.Define("TABLE", writer.AddressOfBytes(selection_.AddConstant(std::move(table)), false));
    std::string sources;
    for (size_t i = 0; i < batch.sources.size(); ++i) {
      absl::StrAppend(&sources, " \\\n  SOURCE(", i, ", ",
                      writer.AddressOfBytes(batch.sources[i], false), ")");
    }
    writer.Define("SOURCES", sources);
    std::string conversions;
    for (size_t i = 0; i < batch.conversions.size(); ++i) {
      const std::string name = absl::StrCat("convert", i);
      writer.AddFunction(name, "uchar* element", {{"*element", batch.conversions[i]}});
      absl::StrAppend(&conversions, " CONVERSION(", i, ", NAME(", name, "))");
    }
    writer.Define("CONVERSIONS", conversions);
    writer.Define("CONVERTS", conversions.empty() ? 0 : 1);
    writer.Define("UNIT", UnitType(unit_));
    writer.Define("PARTS", (std::ssize(batch.table) / 4) - 1);
    writer.Define("ROWS", rows_);
    writer.Define("COLUMNS", batch.columns);
    writer.Define("FIRST_COLUMN", batch.first_column);
    writer.Define("RESULT_COLUMNS", RowBytes(result) / unit_);
    task.SetItems(rows_ * batch.columns, selection_.target.item_group_size);
    writer.Finish("concat", "concat.cl");
    return task;
  }

  const Stage& stage_;
  const ConcatStage& work_;
  Selection& selection_;
  const Pipeline& pipeline_;
  Dim rows_;
  int64_t unit_ = 16;  // Bytes: the widest vector that keeps every row of every part aligned.
};

}  // namespace

std::vector<Task> SelectConcat(const Stage& stage, Selection& selection) {
  return ConcatSelector(stage, selection).Run();
}

}  // namespace foldc
