#include "runtime/plan/description.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

using Record = std::vector<std::string>;

constexpr std::string_view kSpecial = "\\\t\n\r";
constexpr std::string_view kEscaped = "\\tnr";

void AppendRecord(const Record& record, std::string& text) {
  for (const std::string& field : record) {
    for (const char letter : field) {
      const size_t special = kSpecial.find(letter);
      if (special != std::string_view::npos) text += '\\';
      text += special == std::string_view::npos ? letter : kEscaped[special];
    }
    text += &field == &record.back() ? '\n' : '\t';
  }
}

// Takes a line off the front of `text`.
Record TakeRecord(std::string_view& text) {
  Record record(1);
  size_t at = 0;
  for (; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '\t') {
      record.emplace_back();
    } else if (text[at] != '\\') {
      record.back() += text[at];
    } else {
      const size_t special = ++at < text.size() ? kEscaped.find(text[at]) : std::string_view::npos;
      if (special == std::string_view::npos) throw Error("its description has a stray backslash");
      record.back() += kSpecial[special];
    }
  }
  text.remove_prefix(at < text.size() ? at + 1 : at);
  return record;
}

template <typename Number>
std::optional<Number> AsCount(const std::string& field) {
  Number number = 0;
  const char* end = field.data() + field.size();
  const auto [stop, error] = std::from_chars(field.data(), end, number);
  if (error != std::errc() || stop != end || number < 0) return std::nullopt;
  return number;
}

// A name starts with "?", so that it cannot be taken for a number.
Record PortRecord(const char* kind, const DescribedPort& port) {
  Record record{kind, port.name, std::to_string(port.dtype),
                port.has_rank ? std::to_string(port.shape.size()) : "?"};
  for (size_t axis = 0; axis < port.shape.size(); ++axis) {
    const int64_t size = port.shape[axis];
    record.push_back(size < 0 ? "?" + port.size_names[axis] : std::to_string(size));
  }
  return record;
}

void RequireOf(const Record& record, bool holds) {
  if (!holds) throw Error("its description has a malformed record of kind " + record[0]);
}

const std::string& FieldOf(const Record& record, size_t index) {
  RequireOf(record, index < record.size());
  return record[index];
}

DescribedPort PortOf(const Record& record) {
  constexpr size_t kFirstSize = 4;
  DescribedPort port;
  port.name = FieldOf(record, 1);
  port.dtype = AsCount<int>(FieldOf(record, 2)).value_or(-1);
  port.has_rank = FieldOf(record, 3) != "?";
  const int64_t rank = port.has_rank ? AsCount<int64_t>(record[3]).value_or(-1) : 0;
  RequireOf(record, port.dtype >= 0 && rank == static_cast<int64_t>(record.size() - kFirstSize));
  for (size_t field = kFirstSize; field < record.size(); ++field) {
    const std::optional<int64_t> size = AsCount<int64_t>(record[field]);
    RequireOf(record, size || record[field][0] == '?');
    port.shape.push_back(size.value_or(-1));
    port.size_names.push_back(size ? "" : record[field].substr(1));
  }
  return port;
}

}  // namespace

bool HasFreeSize(const DescribedPort& port) {
  return !port.has_rank || std::find(port.shape.begin(), port.shape.end(), -1) != port.shape.end();
}

std::string DescriptionText(const Description& description) {
  std::string text;
  const auto add = [&](const Record& record) { AppendRecord(record, text); };
  for (const DescribedPort& port : description.inputs) add(PortRecord("input", port));
  for (const DescribedPort& port : description.outputs) add(PortRecord("output", port));
  for (const DescribedPort& port : description.defaults) add(PortRecord("default", port));
  for (const Entry& entry : description.properties) add({"property", entry.key, entry.value});
  for (const Entry& entry : description.metadata) add({"metadata", entry.key, entry.value});
  for (const std::string& file : description.data_files) add({"data", file});
  for (const std::string& name : description.nodes) add({"node", name});
  for (const RefusedNode& node : description.refused) {
    add({"refused", node.name, node.op, node.cause});
  }
  if (description.free_sizes != Description::FreeSizes::kAsTheyAre) {
    add({"sizes",
         description.free_sizes == Description::FreeSizes::kPinned ? "pinned" : "untried"});
  }
  return text;
}

Description ParseDescription(std::string_view text) {
  Description description;
  while (!text.empty()) {
    const Record record = TakeRecord(text);
    const std::string& kind = record[0];
    const auto field = [&](size_t index) { return FieldOf(record, index); };
    if (kind == "input") description.inputs.push_back(PortOf(record));
    if (kind == "output") description.outputs.push_back(PortOf(record));
    if (kind == "default") description.defaults.push_back(PortOf(record));
    if (kind == "property") description.properties.push_back({field(1), field(2)});
    if (kind == "metadata") description.metadata.push_back({field(1), field(2)});
    if (kind == "data") description.data_files.push_back(field(1));
    if (kind == "node") description.nodes.push_back(field(1));
    if (kind == "refused") description.refused.push_back({field(1), field(2), field(3)});
    if (kind == "sizes") {
      description.free_sizes =
          field(1) == "pinned" ? Description::FreeSizes::kPinned : Description::FreeSizes::kUntried;
    }
  }
  return description;
}

}  // namespace foldc::runtime
