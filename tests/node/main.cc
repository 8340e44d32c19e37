// Runs ONNX's node tests in one process, and keeps the table in docs/node-tests.md.
#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <sstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "compiler/base/status.h"
#include "tests/node/modes.h"

namespace foldc {
namespace {

constexpr std::string_view kUsage =
    "usage: node_tests evaluate|fold|as-is|compile|opencl [--verbose] [--sample=N] [NAME_PART...]\n"
    "       node_tests check-table|write-table FILE\n";

struct Mode {
  std::string_view name;
  std::vector<absl::Status> (*run)(absl::Span<const NodeCase>);
  int least_percent;  // Of all tests, that must pass.
};

template <absl::Status (*kRun)(const NodeCase&)>
std::vector<absl::Status> OneByOne(absl::Span<const NodeCase> tests) {
  std::vector<absl::Status> verdicts(tests.size());
  std::ranges::transform(tests, verdicts.begin(), kRun);
  return verdicts;
}

// The first four are the table's columns.
constexpr auto kModes = std::to_array<Mode>({
    {"evaluate", OneByOne<Evaluate>, 95},
    {"fold", OneByOne<Fold>, 90},
    {"as-is", OneByOne<CompileAsItIs>, 80},
    {"compile", OneByOne<Compile>, 96},
    {"opencl", RunOnDevice, 96},
});
constexpr int kColumns = 4;
constexpr size_t kBatch = 64;

bool IsWrong(const absl::Status& status) { return !status.ok() && !IsDeclined(status); }

struct Tally {
  void Add(const absl::Status& status) {
    ++(status.ok() ? passed : IsDeclined(status) ? declined : wrong);
  }
  int total() const { return passed + declined + wrong; }

  int passed = 0;
  int declined = 0;
  int wrong = 0;
};

void Print(std::string_view name, const Mode& mode, const absl::Status& status) {
  const std::string_view verdict = IsDeclined(status) ? "declined" : "WRONG";
  std::cout << name << " (" << mode.name
            << "): " << (status.ok() ? "passed" : absl::StrCat(verdict, ": ", FormatError(status)))
            << '\n'
            << std::flush;
}

bool Summarize(const Mode& mode, const Tally& tally, bool is_whole) {
  std::cout << absl::StrFormat("%s: %d of %d passed (%.1f%%), %d declined, %d wrong\n", mode.name,
                               tally.passed, tally.total(),
                               100.0 * tally.passed / std::max(tally.total(), 1), tally.declined,
                               tally.wrong);
  return tally.wrong == 0 && tally.total() > 0 &&
         (!is_whole || 100 * tally.passed >= mode.least_percent * tally.total());
}

bool RunMode(const Mode& mode, std::vector<std::string_view> words) {
  const bool verbose = std::erase(words, "--verbose") > 0;
  std::vector<std::filesystem::path> folders = ListCases(FOLDC_NODE_TESTS);
  const size_t all = folders.size();
  size_t sample = all;
  std::erase_if(words, [&](std::string_view word) {
    return absl::ConsumePrefix(&word, "--sample=") && absl::SimpleAtoi(word, &sample);
  });
  std::erase_if(folders, [&](const std::filesystem::path& folder) {
    const auto names_it = [&](std::string_view part) {
      return folder.filename().string().find(part) != std::string::npos;
    };
    return !words.empty() && std::ranges::none_of(words, names_it);
  });
  std::vector<std::filesystem::path> chosen;
  std::ranges::sample(folders, std::back_inserter(chosen), static_cast<int64_t>(sample),
                      std::mt19937(1));  // NOLINT(*-random-generator-seed)
  Tally tally;
  for (size_t first = 0; first < chosen.size(); first += kBatch) {
    std::vector<NodeCase> tests;
    for (const auto& folder : absl::MakeConstSpan(chosen).subspan(first, kBatch))
      tests.push_back(LoadCase(folder).value());
    const std::vector<absl::Status> verdicts = mode.run(tests);
    for (size_t i = 0; i < tests.size(); ++i) {
      tally.Add(verdicts[i]);
      if (verbose || IsWrong(verdicts[i])) Print(tests[i].name, mode, verdicts[i]);
    }
  }
  return Summarize(mode, tally, chosen.size() == all);
}

using Row = std::array<Tally, kColumns>;

std::string RowText(std::string_view op, const Row& row) {
  std::string text = absl::StrCat("| ", op, " | ", row[0].total(), " |");
  for (const Tally& tally : row) absl::StrAppend(&text, " ", tally.passed, " |");
  return text + "\n";
}

absl::StatusOr<std::string> MakeTable() {
  std::map<std::string, Row> rows;
  Row all;
  for (const std::filesystem::path& folder : ListCases(FOLDC_NODE_TESTS)) {
    FOLDC_ASSIGN_OR_RETURN(const NodeCase test, LoadCase(folder));
    for (int column = 0; column < kColumns; ++column) {
      const absl::Status status = kModes[column].run({&test, 1})[0];
      if (IsWrong(status)) Print(test.name, kModes[column], status);
      rows[test.op][column].Add(status);
      all[column].Add(status);
    }
  }
  bool holds = true;
  for (int column = 0; column < kColumns; ++column)
    holds &= Summarize(kModes[column], all[column], true);
  if (!holds) return Invalid("a test is wrong, or too few pass");
  std::string table =
      "| Operator | Tests | Evaluator | Folds | As it is | OpenCL |\n|---|--:|--:|--:|--:|--:|\n" +
      RowText("**All**", all);
  for (const auto& [op, row] : rows) table += RowText(op, row);
  return table;
}

// The table is the end of the page.
absl::Status KeepTable(const std::string& path, bool writes) {
  const std::string page = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  const size_t start = page.find("| Operator | Tests |");
  if (start == std::string::npos) return Invalid(path, " has no table of tests");
  FOLDC_ASSIGN_OR_RETURN(const std::string table, MakeTable());
  if (page.substr(start) == table) return absl::OkStatus();
  if (writes && std::ofstream(path) << page.substr(0, start) << table << std::flush)
    return absl::OkStatus();
  return WithRemedy(Invalid(path, " is out of date"),
                    absl::StrCat("run build/bin/node_tests write-table ", path));
}

int Main(const std::vector<std::string_view>& words) {
  if (words.size() == 2 && (words[0] == "check-table" || words[0] == "write-table")) {
    const absl::Status status = KeepTable(std::string(words[1]), words[0] == "write-table");
    if (!status.ok()) std::cerr << FormatError(status) << '\n';
    return status.ok() ? 0 : 1;
  }
  const auto* mode = std::ranges::find(kModes, words.empty() ? "" : words[0], &Mode::name);
  if (mode != kModes.end()) return RunMode(*mode, {words.begin() + 1, words.end()}) ? 0 : 1;
  std::cerr << kUsage;
  return 2;
}

}  // namespace
}  // namespace foldc

int main(int argc, char** argv) { return foldc::Main({argv + 1, argv + argc}); }
