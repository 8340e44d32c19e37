#include <map>

#include "compiler/base/status.h"
#include "compiler/io/load.h"
#include "driver/cli/commands.h"
#include "driver/common/table.h"

namespace foldc::cli {
namespace {

std::string Printable(std::string_view text) {
  const std::string quoted = Quoted(text);
  return quoted.substr(1, quoted.size() - 2);
}

// Rows by their section and label, with a column for each model.
class Columns {
 public:
  explicit Columns(size_t models) : models_(models) {}

  void Add(size_t column, const Model& model) {
    Set(kHead, "opset", column, absl::StrCat(model.OpsetOf()));
    for (const Port& port : model.graph->input_ports()) {
      if (!port.default_value) Set(kInputs, "input " + port.name, column, port.declared.ToString());
    }
    for (const Port& port : model.graph->output_ports()) {
      Set(kOutputs, "output " + port.name, column, port.declared.ToString());
    }
    std::map<std::string, int64_t> counts;
    for (const Origin& origin : model.origins) ++counts[origin.op];
    for (const auto& [op, count] : counts) Set(kOperators, op, column, absl::StrCat(count));
    Set(kTotals, "all nodes", column, absl::StrCat(model.origins.size()));
    Set(kTotals, "size", column, ByteSizeText(model.file_bytes));
  }

  std::string Text(absl::Span<const std::string> paths) const {
    std::vector<TableRow> rows(1, {"model"});
    for (const std::string& path : paths) rows[0].push_back(Printable(path));
    for (const auto& [key, row] : rows_) rows.push_back(row);
    return TableText(rows, "l" + std::string(models_, 'r'));
  }

 private:
  enum Section : uint8_t { kHead, kInputs, kOutputs, kOperators, kTotals };

  void Set(Section section, const std::string& label, size_t column, std::string_view text) {
    TableRow& row = rows_[{section, label}];
    row.resize(models_ + 1, section == kOperators ? "0" : "-");
    row[0] = Printable(label);
    row[column + 1] = Printable(text);
  }

  size_t models_;
  std::map<std::pair<Section, std::string>, TableRow> rows_;
};

class CompareCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add(
        {.names = "models", .value_name = "FILE", .help = "The ONNX models", .required = true},
        paths_);
  }

  absl::Status Run(Console& console) override {
    Columns columns(paths_.size());
    for (size_t i = 0; i < paths_.size(); ++i) {
      FOLDC_ASSIGN_OR_RETURN(const Model model, LoadModel(paths_[i]));
      columns.Add(i, model);
    }
    console.Print(columns.Text(paths_));
    return absl::OkStatus();
  }

 private:
  std::vector<std::string> paths_;
};

}  // namespace

std::unique_ptr<Command> MakeCompareCommand() { return std::make_unique<CompareCommand>(); }

}  // namespace foldc::cli
